#include "matrix/sparse/row_parts.h"

#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "matrix/scratch.h"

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

void RowParts::reduce(std::span<double> result, FunctionRef<void(Index, Index, double*)> work,
                      FunctionRef<void(double*, const double*)> combine) const {
  const Index most_work = std::max(kLeastPartWork, std::ssize(result) * kWorkPerResultCell);
  const auto halve = [&](const auto& self, Index begin, Index end, double* partial) -> void {
    const Index all_work = work_before(end) - work_before(begin);
    if (all_work <= most_work || end - begin < 2) {
      work(begin, end, partial);
      return;
    }
    const Index middle = run_end(begin, end - 1, all_work / 2);
    const Scratch<double> later(std::max<Index>(1, std::ssize(result)));
    parallel_for(
        2, [&](Index side) { side == 0 ? self(self, begin, middle, partial) : self(self, middle, end, later.data()); });
    combine(partial, later.data());
  };
  halve(halve, 0, rows, result.data());
}

}  // namespace fanfold::sparse
