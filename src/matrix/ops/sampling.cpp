// Random whole numbers, with or without replacement.
#include <algorithm>
#include <bit>
#include <numeric>

#include "base/error.h"
#include "matrix/blocks.h"
#include "matrix/convert.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"
#include "matrix/random.h"
#include "matrix/scratch.h"

namespace fanfold::ops {
namespace {

void draw_with_replacement(std::uint64_t key, Index range, std::span<double> out) {
  for_row_blocks(std::ssize(out), 8, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) out[i] = static_cast<double>(RandomStream(key, i).below(range) + 1);
  });
}

// The first steps of Fisher and Yates's shuffle.
void draw_by_shuffling(std::uint64_t key, Index range, std::span<double> out) {
  const Scratch<Index> urn(range);
  std::iota(urn.begin(), urn.end(), 1);
  for (Index i = 0; i < std::ssize(out); ++i) {
    out[i] = static_cast<double>(std::exchange(urn[i + RandomStream(key, i).below(range - i)], urn[i]));
  }
}

// Draws again after a repeat, so memory follows the sample's size and not the range.
void draw_by_rejection(std::uint64_t key, Index range, std::span<double> out) {
  const Scratch<Index> drawn(static_cast<Index>(std::bit_ceil((2 * out.size()) + 1)));  // a hash set, where 0 is free
  std::ranges::fill(drawn, 0);
  const auto is_new = [&](Index number) {
    Index slot = number % drawn.size();
    while (drawn[slot] != 0 && drawn[slot] != number) slot = (slot + 1) % drawn.size();
    return std::exchange(drawn[slot], number) == 0;
  };
  for (Index i = 0; i < std::ssize(out); ++i) {
    RandomStream stream(key, i);
    Index number = stream.below(range) + 1;
    while (!is_new(number)) number = stream.below(range) + 1;
    out[i] = static_cast<double>(number);
  }
}

Value sample(const Arguments& arguments) {
  constexpr Index kLargestExact = Index{1} << 53;
  const Index range = count_argument(arguments, 0);
  const Index size = count_argument(arguments, 1);
  // In sample(range, size, 42), the third argument is the seed.
  const bool seed_comes_early = !arguments[2].is(Kind::boolean) && !is_given(arguments, 3);
  const bool replaces = !seed_comes_early && boolean_argument(arguments, 2);
  const std::size_t seed_position = seed_comes_early ? 2 : 3;
  const std::int64_t seed = is_given(arguments, seed_position) ? integer_argument(arguments, seed_position) : -1;
  if (range > kLargestExact) wrong_value(arguments, 0, "at most 2^53", to_text(arguments[0]));
  if (size > range && (!replaces || range == 0)) {
    fail<JobError>("`sample` cannot draw {} of {} numbers{}", size, range, replaces ? "" : " without replacement");
  }

  Matrix result = Matrix::uninitialized(size, 1);
  const auto draw = replaces ? draw_with_replacement : range / 4 <= size ? draw_by_shuffling : draw_by_rejection;
  draw(key_of_draw(seed, arguments.context()), range, std::span(result.mutable_data(), size));
  return result;
}

}  // namespace

Table sampling_operators() {
  return {
      {.name = "sample",
       .parameters = {{"range"}, {"size"}, {"replace", Value(false)}, {"seed", omitted()}},
       .form = Form::column,
       .run = sample,
       .effect = Effect::random},
  };
}

}  // namespace fanfold::ops
