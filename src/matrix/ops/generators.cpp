// Sequences and random matrices.
#include <cmath>

#include "base/error.h"
#include "matrix/blocks.h"
#include "matrix/convert.h"
#include "matrix/number_text.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"
#include "matrix/random.h"

namespace fanfold::ops {
namespace {

template <class Cell>
Matrix generate(Index rows, Index cols, Index cost, Cell cell) {
  Matrix result = Matrix::uninitialized(rows, cols);
  double* out = result.mutable_data();
  for_row_blocks(result.size(), cost, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) out[i] = cell(i);
  });
  return result;
}

Value sequence(const Arguments& arguments) {
  const double from = real_argument(arguments, 0);
  const double to = real_argument(arguments, 1);
  double step = is_given(arguments, 2) ? real_argument(arguments, 2) : 1;
  if (step == 1 && from > to) step = -1;
  if (!std::isfinite(from) || !std::isfinite(to) || !std::isfinite(step) || (from < to && step <= 0) ||
      (from > to && step >= 0)) {
    fail<JobError>("`seq` cannot go from {} to {} in steps of {}", real_text(from), real_text(to), real_text(step));
  }
  // For a fractional step, the order in which SystemDS rounds decides whether the end is reached.
  const double steps = step == std::trunc(step) ? (to - from) / step : (to / step) - (from / step);
  const double count = from == to ? 1 : std::floor(steps) + 1;
  if (std::isnan(count)) fail<JobError>("`seq` cannot take steps as small as {}", real_text(step));
  return generate(truncate(count), 1, 1, [=](Index i) { return from + (static_cast<double>(i) * step); });
}

Value random_matrix(const Arguments& arguments) {
  constexpr Index kCost = 8;
  enum class Distribution : std::uint8_t { uniform, normal, poisson };
  const Index rows = count_argument(arguments, 0);
  const Index cols = count_argument(arguments, 1);
  const double low = real_argument(arguments, 2);
  const double high = real_argument(arguments, 3);
  const double density = real_argument(arguments, 4);
  const auto distribution = static_cast<Distribution>(choice_argument(arguments, 5, {"uniform", "normal", "poisson"}));
  const std::int64_t seed = integer_argument(arguments, 6);
  const double mean = real_argument(arguments, 7);
  if (!(density >= 0 && density <= 1)) {
    fail<JobError>("`rand` needs a `sparsity` from 0 to 1, not {}", real_text(density));
  }
  if (distribution == Distribution::poisson && !(mean > 0 && std::isfinite(mean))) {
    fail<JobError>("`rand` needs a finite `lambda` above 0, not {}", real_text(mean));
  }

  // Unseeded draws count from 1, so that none repeats a draw that was given the job's seed.
  Context& context = arguments.context();
  const std::uint64_t key =
      seed == -1 ? RandomStream::key_for(context.random_seed, ++context.random_calls) : RandomStream::key_for(seed, 0);
  return generate(rows, cols, kCost, [=](Index cell) {
    RandomStream stream(key, cell);
    if (density < 1 && stream.uniform() >= density) return 0.0;
    if (distribution == Distribution::normal) return stream.normal();
    if (distribution == Distribution::poisson) return stream.poisson(mean);
    return low == high ? low : low + ((high - low) * stream.uniform());
  });
}

}  // namespace

Table generator_operators() {
  return {
      {"seq", {{"from"}, {"to"}, {"by", omitted()}}, Form::column, sequence},
      {.name = "rand",
       .parameters = {{"rows", integer(1)},
                      {"cols", integer(1)},
                      {"min", Value(0.0)},
                      {"max", Value(1.0)},
                      {"sparsity", Value(1.0)},
                      {"pdf", Value("uniform")},
                      {"seed", integer(-1)},
                      {"lambda", Value(1.0)}},
       .form = Form::sized,
       .run = random_matrix,
       .effect = Effect::random,
       .cost = 8},
  };
}

}  // namespace fanfold::ops
