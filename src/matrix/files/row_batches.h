#pragma once

#include "base/function_ref.h"
#include "matrix/matrix.h"

namespace fanfold::files {

// The rows of a matrix in order, for a writer. A whole matrix is one batch. A split one comes to the first rank a few
// rows at a time, so every rank must go through it once, and the others get no batches.
class RowBatches {
 public:
  // For formats that write every cell. A batch of a split matrix is a multiple of it.
  static Index dense_batch_rows(Index cols);

  // `matrix` must outlive it.
  RowBatches(const Matrix& matrix, bool writes_zeros) : matrix_(matrix), writes_zeros_(writes_zeros) {}

  [[nodiscard]] Index rows() const { return matrix_.rows(); }
  [[nodiscard]] Index cols() const { return matrix_.cols(); }
  void for_each(FunctionRef<void(const Matrix& batch, Index first_row)> visit) const;

 private:
  const Matrix& matrix_;
  bool writes_zeros_;
};

}  // namespace fanfold::files
