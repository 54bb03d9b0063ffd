// Least squares by QR. Each block of rows of [a b] is reduced to its first ncol(a) rows, [R t(Q)b], and two such
// triangles reduce to one in the same way, so a tall matrix is read once, in cache and on all threads.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "matrix/algebra/algebra.h"
#include "matrix/algebra/blas.h"
#include "matrix/algebra/factorizations.h"
#include "matrix/algebra/loops.h"
#include "matrix/blocks.h"
#include "matrix/scratch.h"

namespace fanfold::algebra {
namespace {

constexpr Index kWidestWithoutLapack = 64;

// A column is dependent if it is within this of a combination of earlier ones, relative to the terms combined.
constexpr double kDependent = 1e-12;

// Rows of [a b], stored column after column.
class Block {
 public:
  Block(Index height, Index width) : height_(height), width_(width), cells_(height * width) {}

  // Copies a row-major part to the given place.
  void put(Index row, Index col, const double* part, Index rows, Index cols) const {
    for (Index j = 0; j < cols; ++j) {
      double* out = &cells_[((col + j) * height_) + row];
      for (Index i = 0; i < rows; ++i) out[i] = part[(i * cols) + j];
    }
  }

  // Writes the first `n` rows of the triangular factor, row-major.
  void reduce(Index n, double* triangle) const {
    if (n <= kWidestWithoutLapack) {
      triangularize(cells_.data(), height_, width_, n);
    } else {
      constexpr Index kPanel = 32;
      const Scratch<double> work((kPanel + 1) * width_);
      blas().dgeqrf(LAPACK_COL_MAJOR, blas_size(height_), blas_size(width_), cells_.data(), blas_size(height_),
                    work.data(), work.data() + width_, blas_size(kPanel * width_));
    }
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < width_; ++j)
        triangle[(i * width_) + j] = i <= j && i < height_ ? cells_[(j * height_) + i] : 0;
    }
  }

 private:
  Index height_;
  Index width_;
  Scratch<double> cells_;
};

Matrix triangular_factor(const Matrix& a, const Matrix& b) {
  const Index n = a.cols();
  const Index width = n + b.cols();
  const auto reduce_rows = [&](Index begin, Index end, double* triangle) {
    const Block block(end - begin, width);
    block.put(0, 0, a.data() + (begin * n), end - begin, n);
    block.put(0, n, b.data() + (begin * b.cols()), end - begin, b.cols());
    block.reduce(n, triangle);
  };
  const auto reduce_pair = [&](double* earlier, const double* later) {
    const Block block(2 * n, width);
    block.put(0, 0, earlier, n, width);
    block.put(n, 0, later, n, width);
    block.reduce(n, earlier);
  };
  // Narrow blocks should fit the first-level cache. Wide ones must be much taller than the triangles that they give.
  const Index row_cells = std::min(4 * width, 2048 / n);
  Matrix triangle = Matrix::uninitialized(n, width);
  reduce_row_blocks(a.rows(), row_cells, {triangle.mutable_data(), triangle.cells().size()}, reduce_rows, reduce_pair);
  return triangle;
}

// Solves the leading `n` rows of R against column `col` of the triangle.
void back_substitute(const Matrix& triangle, Index n, Index col, double* x, Index x_step) {
  for (Index i = n - 1; i >= 0; --i) {
    double rest = triangle.at(i, col);
    for (Index k = i + 1; k < n; ++k) rest -= triangle.at(i, k) * x[k * x_step];
    x[i * x_step] = rest / triangle.at(i, i);
  }
}

// R[j, j] is what is left of column j after the best combination of the columns before it. Comparing that with the
// terms of the combination, and not just with the column, also catches a small difference of two large columns.
void reject_dependent_columns(const Matrix& triangle, const Matrix& a) {
  const Scratch<double> sizes(a.cols());
  const Scratch<double> combination(a.cols());
  for (Index j = 0; j < a.cols(); ++j) {
    sizes[j] = 0;
    for (Index i = 0; i <= j; ++i) sizes[j] = std::max(sizes[j], std::fabs(triangle.at(i, j)));
    back_substitute(triangle, j, j, combination.data(), 1);
    double largest_term = sizes[j];
    for (Index i = 0; i < j; ++i) largest_term = std::max(largest_term, std::fabs(combination[i]) * sizes[i]);
    if (std::fabs(triangle.at(j, j)) <= kDependent * largest_term) {
      fail<JobError>("cannot solve: the {} matrix is singular (column {} is {})", a.shape_text(), j + 1,
                     sizes[j] == 0 ? "all zeros" : "a linear combination of the columns before it");
    }
  }
}

}  // namespace

Matrix qr_factor(const Matrix& a) {
  const Index n = a.cols();
  if (a.size() == 0) return Matrix::filled(n, n, 0);
  Matrix triangle = triangular_factor(a, Matrix::uninitialized(a.rows(), 0));
  if (!is_finite(triangle)) return all_nan(n, n);
  double* row = triangle.mutable_data();
  for (Index i = 0; i < n; ++i, row += n) {
    if (row[i] >= 0) continue;
    for (Index j = i; j < n; ++j) row[j] = -row[j];
  }
  return triangle;
}

Matrix solve_least_squares(const Matrix& a, const Matrix& b) {
  const Index n = a.cols();
  if (n == 0) return Matrix::uninitialized(0, b.cols());
  const Matrix triangle = triangular_factor(a, b);
  for (Index j = 0; j < n; ++j) {
    if (!std::isfinite(triangle.at(j, j)) || !std::isfinite(triangle.at(0, j))) {
      return Matrix::filled(n, b.cols(), std::numeric_limits<double>::quiet_NaN());
    }
  }
  reject_dependent_columns(triangle, a);
  Matrix x = Matrix::uninitialized(n, b.cols());
  for (Index col = 0; col < b.cols(); ++col) back_substitute(triangle, n, n + col, x.mutable_data() + col, b.cols());
  return x;
}

}  // namespace fanfold::algebra
