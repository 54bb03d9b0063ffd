#include "matrix/matrix.h"

#include <algorithm>
#include <new>

#include "base/error.h"

namespace fanfold {

Matrix Matrix::uninitialized(Index rows, Index cols) {
  constexpr Index kMostCells = Index{1} << 50;
  Index cells = 0;
  if (rows < 0 || cols < 0) fail<JobError>("a matrix cannot have the negative shape {}x{}", rows, cols);
  if (__builtin_mul_overflow(rows, cols, &cells) || std::max({cells, rows, cols}) > kMostCells) {
    fail<JobError>("not enough memory for a {}x{} matrix", rows, cols);
  }
  return Matrix(new (arena::allocate(bytes_for(cells))) Header{1, rows, cols});
}

Matrix Matrix::filled(Index rows, Index cols, double value) {
  Matrix matrix = uninitialized(rows, cols);
  std::fill_n(matrix.mutable_data(), matrix.size(), value);
  return matrix;
}

void Matrix::reshape(Index rows, Index cols) {
  if (is_shared()) unshare();
  header_->rows = rows;
  header_->cols = cols;
}

std::string Matrix::shape_text() const { return text("{}x{}", rows(), cols()); }

void Matrix::unshare() {
  Matrix copy = uninitialized(rows(), cols());
  std::copy_n(data(), size(), reinterpret_cast<double*>(copy.header_ + 1));
  *this = std::move(copy);
}

}  // namespace fanfold
