// Householder QR that keeps its reflectors, scaled and signed as SystemDS gives them.
#include <algorithm>
#include <cmath>

#include "matrix/algebra/blas.h"
#include "matrix/algebra/factorizations.h"
#include "matrix/copy.h"
#include "matrix/scratch.h"

namespace fanfold::algebra {
namespace {

constexpr Index kWidestWithoutLapack = 32;

// Reflects the columns of `x` from `first_col` on in column j of `reflectors`.
void reflect(const Matrix& reflectors, Index j, Matrix& x, Index first_col) {
  const Index step = reflectors.cols();
  const double* h = reflectors.data() + j;
  if (h[j * step] == 0) return;
  const Index rows = x.rows();
  const Index cols = x.cols();
  double* cells = x.mutable_data() + first_col;
  const Scratch<double> shares(cols - first_col);
  std::ranges::fill(shares, 0);
  for (Index i = j; i < rows; ++i) {
    for (Index k = 0; k < shares.size(); ++k) shares[k] += h[i * step] * cells[(i * cols) + k];
  }
  for (double& share : shares) share /= h[j * step];
  for (Index i = j; i < rows; ++i) {
    for (Index k = 0; k < shares.size(); ++k) cells[(i * cols) + k] -= h[i * step] * shares[k];
  }
}

// Scaled, so that no square overflows or vanishes.
double length_of(const double* cells, Index count, Index step) {
  double largest = 0;
  for (Index i = 0; i < count; ++i) largest = std::max(largest, std::fabs(cells[i * step]));
  if (largest == 0) return 0;
  double squares = 0;
  for (Index i = 0; i < count; ++i) squares += (cells[i * step] / largest) * (cells[i * step] / largest);
  return largest * std::sqrt(squares);
}

Qr by_columns(const Matrix& a) {
  const Index rows = a.rows();
  const Index cols = a.cols();
  Qr result{Matrix::filled(rows, cols, 0), a};
  for (Index j = 0; j < std::min(rows, cols); ++j) {
    double* x = result.upper.mutable_data() + (j * cols) + j;
    double* h = result.reflectors.mutable_data() + (j * cols) + j;
    const double length = length_of(x, rows - j, cols);
    if (length == 0) continue;
    const double diagonal = x[0] > 0 ? -length : length;
    for (Index i = 0; i < rows - j; ++i) h[i * cols] = std::exchange(x[i * cols], 0) / -diagonal;
    h[0] += 1;
    x[0] = diagonal;
    reflect(result.reflectors, j, result.upper, j + 1);
  }
  return result;
}

Qr by_lapack(const Matrix& a) {
  constexpr Index kPanel = 32;
  const Index rows = a.rows();
  const Index cols = a.cols();
  const Scratch<double> scales(std::min(rows, cols));
  const Scratch<double> work(kPanel * cols);
  Matrix columns = transposed(a);
  blas().dgeqrf(LAPACK_COL_MAJOR, blas_size(rows), blas_size(cols), columns.mutable_data(), blas_size(rows),
                scales.data(), work.data(), blas_size(work.size()));
  Qr result{Matrix::filled(rows, cols, 0), transposed(std::move(columns))};
  double* h = result.reflectors.mutable_data();
  double* r = result.upper.mutable_data();
  for (Index i = 0; i < rows; ++i, h += cols, r += cols) {
    for (Index j = 0; j < std::min(i, cols); ++j) h[j] = scales[j] * std::exchange(r[j], 0);
    if (i >= cols) continue;
    h[i] = scales[i];
    if (h[i] != 0 || r[i] == 0) continue;
    // LAPACK leaves a column alone if it is already zero below the diagonal, where by_columns() turns it round.
    h[i] = 2;
    for (Index j = i; j < cols; ++j) r[j] = -r[j];
  }
  return result;
}

}  // namespace

Qr qr(const Matrix& a) {
  if (!is_finite(a)) return {all_nan(a.rows(), a.cols()), all_nan(a.rows(), a.cols())};
  return std::min(a.rows(), a.cols()) <= kWidestWithoutLapack ? by_columns(a) : by_lapack(a);
}

Matrix apply_reflectors(const Matrix& reflectors, Matrix x) {
  for (Index j = std::min(reflectors.rows(), reflectors.cols()) - 1; j >= 0; --j) reflect(reflectors, j, x, 0);
  return x;
}

}  // namespace fanfold::algebra
