#pragma once

#include <span>

#include "base/function_ref.h"
#include "matrix/striped_sum.h"

namespace fanfold::sparse {

// Cuts rows into runs of about equal work, however unevenly the entries fall. The cuts depend on the data alone.
struct RowParts {
  // The first sets a partial result, and the second goes on with it.
  using Start = FunctionRef<void(double* partial)>;
  using Work = FunctionRef<void(Index begin, Index end, double* partial)>;

  // The work in rows [0, row).
  [[nodiscard]] Index work_before(Index row) const {
    return (row * row_work) + (starts != nullptr ? starts[row] * entry_work : 0);
  }
  // The end of a run that starts at `begin` and holds about `work`: at least one row, and at most up to `end`.
  [[nodiscard]] Index run_end(Index begin, Index end, Index work) const;

  // As reduce_row_blocks for `range`, in parts that are large beside `result`, since each has a partial result of that
  // size. `work` may get an empty range, and `result` may be empty.
  void reduce(RowRange range, std::span<const Fold> folds, double* result, Start start, Work work) const;
  // The same for all rows of matrices with up to `cols` columns, by their stripes if they have any.
  void reduce(Index cols, std::span<const Fold> folds, double* result, Start start, Work work) const;

  Index rows = 0;
  Index row_work = 1;
  const Index* starts = nullptr;  // of a pattern; null if only the rows count
  Index entry_work = 1;
};

}  // namespace fanfold::sparse
