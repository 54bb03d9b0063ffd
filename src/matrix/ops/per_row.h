#pragma once

#include "matrix/blocks.h"

namespace fanfold::ops {

// A column of of_row(cells, count) for each row, which reads the row's cells so many `passes` times.
template <class OfRow>
Matrix per_row(const Matrix& x, OfRow of_row, Index passes = 1) {
  Matrix result = Matrix::uninitialized(x.rows(), 1);
  double* out = result.mutable_data();
  const double* cells = x.data();
  const Index cols = x.cols();
  for_row_blocks(x.rows(), passes * cols, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) out[row] = of_row(cells + (row * cols), cols);
  });
  return result;
}

}  // namespace fanfold::ops
