#pragma once

#include <span>

#include "base/function_ref.h"
#include "matrix/matrix.h"

namespace fanfold::sparse {

// Cuts rows into runs of about equal work, however unevenly the entries fall. The cuts depend on the data alone.
struct RowParts {
  // The work in rows [0, row).
  [[nodiscard]] Index work_before(Index row) const {
    return (row * row_work) + (starts != nullptr ? starts[row] * entry_work : 0);
  }
  // The end of a run that starts at `begin` and holds about `work`: at least one row, and at most up to `end`.
  [[nodiscard]] Index run_end(Index begin, Index end, Index work) const;

  // As reduce_row_blocks, in parts that are large beside `result`, since each has a partial result of that size.
  // `work` may get an empty range, and `result` may be empty.
  void reduce(std::span<double> result, FunctionRef<void(Index begin, Index end, double* partial)> work,
              FunctionRef<void(double* earlier, const double* later)> combine) const;

  Index rows = 0;
  Index row_work = 1;
  const Index* starts = nullptr;  // of a pattern; null if only the rows count
  Index entry_work = 1;
};

}  // namespace fanfold::sparse
