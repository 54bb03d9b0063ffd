#include "matrix/sparse/row_parts.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/parallel.h"
#include "matrix/scratch.h"
#include "matrix/split/own_rows.h"

namespace fanfold::sparse {
namespace {

constexpr Index kLeastPartWork = Index{1} << 17;
constexpr Index kWorkPerResultCell = 16;

}  // namespace

Index RowParts::run_end(Index begin, Index end, Index work) const {
  const Index limit = work_before(begin) + work;
  Index least = begin + 1;
  while (least < end) {
    const Index middle = std::midpoint(least, end);
    if (work_before(middle) < limit) {
      least = middle + 1;
    } else {
      end = middle;
    }
  }
  return least;
}

void RowParts::reduce(RowRange range, std::span<const Fold> folds, double* result, Start start, Work work) const {
  const Index size = size_of(folds);
  const Index most_work = std::max(kLeastPartWork, size * kWorkPerResultCell);
  const auto halve = [&](const auto& self, Index begin, Index end, double* partial) -> void {
    const Index all_work = work_before(end) - work_before(begin);
    if (all_work <= most_work || end - begin < 2) {
      start(partial);
      work(begin, end, partial);
      return;
    }
    const Index middle = run_end(begin, end - 1, all_work / 2);
    const Scratch<double> later(size);
    parallel_for(
        2, [&](Index side) { side == 0 ? self(self, begin, middle, partial) : self(self, middle, end, later.data()); });
    combine_partials(folds, partial, later.data());
  };
  halve(halve, range.begin, range.end, result);
}

void RowParts::reduce(Index cols, std::span<const Fold> folds, double* result, Start start, Work work) const {
  const Index all_rows = split::all_rows(rows);
  if (!Stripes::apply_to(all_rows, cols)) return reduce({0, rows}, folds, result, start, work);
  const Index all_work = split::total(work_before(rows));
  const Index size = size_of(folds);
  const Index parts = size == 0 ? StripedSum::kLayerPerStripe : 1 + (all_work / (size * kWorkPerResultCell));
  const auto layers = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(parts)));
  const bool shares_layers = layers < Stripes(all_rows).count();
  const StripedSum sum{rows, folds, static_cast<double>(all_work), layers};
  sum.run(result, [&](RowRange stripe, bool is_first, double* partial) {
    if (!shares_layers) return reduce(stripe, folds, partial, start, work);
    if (is_first) start(partial);
    work(stripe.begin, stripe.end, partial);
  });
}

}  // namespace fanfold::sparse
