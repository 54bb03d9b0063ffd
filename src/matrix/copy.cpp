#include "matrix/copy.h"

#include <algorithm>

#include "matrix/blocks.h"
#include "matrix/sparse/arrange.h"
#include "matrix/sparse/storage.h"

namespace fanfold {

void copy_block(const double* from, Index from_stride, double* to, Index to_stride, Index rows, Index cols) {
  constexpr Index kWorthMemcpy = 8;
  if (cols == 0) return;
  for_row_blocks(rows, cols, [=](Index begin, Index end) {
    if (from_stride == cols && to_stride == cols) {
      std::copy(from + (begin * cols), from + (end * cols), to + (begin * cols));
    } else if (cols >= kWorthMemcpy) {
      for (Index row = begin; row < end; ++row) std::copy_n(from + (row * from_stride), cols, to + (row * to_stride));
    } else {
      constexpr Index kRowsInCache = 256;
      for (Index first = begin; first < end; first += kRowsInCache) {
        const Index last = std::min(end, first + kRowsInCache);
        for (Index col = 0; col < cols; ++col) {
          for (Index row = first; row < last; ++row) to[(row * to_stride) + col] = from[(row * from_stride) + col];
        }
      }
    }
  });
}

void copy_cells(const Matrix& from, double* to, Index to_stride) {
  const Index cols = from.cols();
  if (!from.is_sparse()) {
    copy_block(from.data(), cols, to, to_stride, from.rows(), cols);
    return;
  }
  for_row_blocks(from.rows(), cols, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row)
      sparse::expand_rows(from.csr(), cols, row, row + 1, to + (row * to_stride));
  });
}

void transpose_block(const double* from, Index from_stride, double* to, Index to_stride, Index rows, Index cols) {
  for_row_blocks(rows, cols, [=](Index begin, Index end) {
    constexpr Index kBand = 16;  // rows that are read together, so that whole cache lines are written
    for (Index first = begin; first < end; first += kBand) {
      const Index last = std::min(end, first + kBand);
      for (Index col = 0; col < cols; ++col) {
        for (Index row = first; row < last; ++row) to[(col * to_stride) + row] = from[(row * from_stride) + col];
      }
    }
  });
}

Matrix transposed(Matrix x) {
  const Index rows = x.rows();
  const Index cols = x.cols();
  if (x.is_sparse()) return sparse::stored(cols, rows, sparse::transposed_entries(x));
  if (rows <= 1 || cols <= 1) {
    x.reshape(cols, rows);
    return x;
  }
  Matrix result = Matrix::uninitialized(cols, rows);
  transpose_block(x.data(), cols, result.mutable_data(), rows, rows, cols);
  return result;
}

}  // namespace fanfold
