#include "matrix/files/row_batches.h"

#include <algorithm>

#include "matrix/split/split.h"

namespace fanfold::files {

Index RowBatches::dense_batch_rows(Index cols) {
  constexpr Index kBatchCells = Index{1} << 18;
  constexpr Index kLeastRows = 64;
  return std::max(kLeastRows, kBatchCells / std::max<Index>(1, cols));
}

void RowBatches::for_each(FunctionRef<void(const Matrix&, Index)> visit) const {
  if (!matrix_.is_split()) return visit(matrix_, 0);
  split::Ranks& ranks = matrix_.share().ranks;
  const Index batch_rows =
      dense_batch_rows(matrix_.is_sparse() && !writes_zeros_ ? matrix_.entries() / rows() : cols());
  const std::vector<RowRange> held = ranks.rows_of_each(rows());
  std::vector<RowRange> wanted(ranks.count());
  for (Index first = 0; first < rows(); first += batch_rows) {
    wanted.front() = {first, std::min(rows(), first + batch_rows)};
    const Matrix batch = split::move_rows(ranks, matrix_.share().local, held, wanted);
    if (ranks.is_root()) visit(batch, first);
  }
}

}  // namespace fanfold::files
