#include "matrix/sparse/ranges.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "base/parallel.h"
#include "matrix/scratch.h"
#include "matrix/split/own_rows.h"

namespace fanfold::sparse {
namespace {

// Less than this is done before another thread would have woken.
constexpr double kStepsPerTask = 1 << 16;

Index row_count(const Pattern& pattern) { return std::ssize(pattern.starts) - 1; }

struct LayerTree {
  const Pattern& pattern;
  Index layers;
  std::span<const Fold> folds;
  StripedSum::Work work;

  void reduce(Index first, Index count, double* result) const {
    if (count == 1) {
      work({range_start(pattern, first, layers), range_start(pattern, first + 1, layers)}, true, result);
      return;
    }
    const Scratch<double> later(size_of(folds));
    parallel_for(2,
                 [&](Index side) { reduce(first + (side * count / 2), count / 2, side == 0 ? result : later.data()); });
    combine_partials(folds, result, later.data());
  }
};

}  // namespace

Index range_start(const Pattern& pattern, Index number, Index count) {
  const Index rows = row_count(pattern);
  if (number == count) return rows;
  const Index total = pattern.starts.back() + rows;
  const Index before = (total / count * number) + std::min(number, total % count);
  return *std::ranges::partition_point(std::views::iota(Index{0}, rows),
                                       [&](Index row) { return pattern.starts[row] + row < before; });
}

void for_entry_ranges(const Pattern& pattern, Index entry_cells, FunctionRef<void(Index, Index)> work) {
  const Index rows = row_count(pattern);
  const double steps = static_cast<double>(pattern.starts.back() + rows) * static_cast<double>(entry_cells);
  const auto count = static_cast<Index>(std::min(1 + (steps / kStepsPerTask), static_cast<double>(rows)));
  parallel_for(
      count, [&](Index number) { work(range_start(pattern, number, count), range_start(pattern, number + 1, count)); });
}

Index layer_count(double steps, Index partial_size) {
  constexpr double kMostLayers = 256;
  // Two layers pay off early, as they halve the time. Beyond them, zeroing and adding must stay a small share.
  constexpr double kStepsPerPartialCell = 16;
  const auto size = static_cast<double>(partial_size);
  if (steps < 2 * std::max(kStepsPerTask, size)) return 1;
  const double layers = std::clamp(steps / std::max(kStepsPerTask, kStepsPerPartialCell * size), 2.0, kMostLayers);
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(layers)));
}

void reduce_layers(const Pattern& pattern, Index cols, double steps, std::span<const Fold> folds, double* result,
                   FunctionRef<void(double*)> start, FunctionRef<void(Index, Index, double*)> work) {
  const Index size = size_of(folds);
  const Index layers = layer_count(steps, size);
  const auto add = [&](RowRange rows, bool is_first, double* partial) {
    if (is_first) start(partial);
    work(rows.begin, rows.end, partial);
  };
  if (Stripes::apply_to(split::all_rows(row_count(pattern)), cols)) {
    return StripedSum{row_count(pattern), folds, 2 * steps, layers}.run(result, add);
  }
  LayerTree{pattern, layers, folds, add}.reduce(0, layers, result);
}

void sum_layers(const Pattern& pattern, Index cols, double steps, std::span<double> result,
                FunctionRef<void(Index, Index, double*)> work) {
  const Fold sum{std::ssize(result)};
  reduce_layers(
      pattern, cols, steps, {&sum, 1}, result.data(), [&](double* partial) { std::fill_n(partial, sum.size, 0.0); },
      work);
}

}  // namespace fanfold::sparse
