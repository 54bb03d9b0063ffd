// LU as it is defined: without solve_square's row scaling, which would change the pivots, and for singular matrices
// too.
#include <algorithm>
#include <cmath>
#include <limits>

#include "matrix/algebra/blas.h"
#include "matrix/algebra/factorizations.h"
#include "matrix/copy.h"
#include "matrix/scratch.h"

namespace fanfold::algebra {
namespace {

constexpr Index kLargestWithoutLapack = 48;

void swap_rows(double* a, Index n, Index i, Index k) {
  if (i != k) std::swap_ranges(a + (i * n), a + ((i + 1) * n), a + (k * n));
}

// Both factors in one matrix. Step k exchanged rows k and pivots[k].
Matrix packed_factors(Matrix matrix, const Scratch<int>& pivots) {
  const Index n = matrix.rows();
  if (n > kLargestWithoutLapack) {
    matrix = transposed(std::move(matrix));
    blas().dgetrf(LAPACK_COL_MAJOR, blas_size(n), blas_size(n), matrix.mutable_data(), blas_size(n), pivots.data());
    for (int& pivot : pivots) --pivot;
    return transposed(std::move(matrix));
  }
  double* a = matrix.mutable_data();
  for (Index k = 0; k < n; ++k) {
    Index pivot = k;
    for (Index i = k + 1; i < n; ++i) {
      if (std::fabs(a[(i * n) + k]) > std::fabs(a[(pivot * n) + k])) pivot = i;
    }
    pivots[k] = static_cast<int>(pivot);
    swap_rows(a, n, k, pivot);
    if (a[(k * n) + k] == 0) continue;
    for (Index i = k + 1; i < n; ++i) {
      const double multiple = a[(i * n) + k] /= a[(k * n) + k];
      for (Index j = k + 1; j < n; ++j) a[(i * n) + j] -= multiple * a[(k * n) + j];
    }
  }
  return matrix;
}

}  // namespace

Lu lu(const Matrix& a) {
  const Index n = a.rows();
  if (!is_finite(a)) return {all_nan(n, n), all_nan(n, n), all_nan(n, n)};
  const Scratch<int> pivots(n);
  Lu result{identity(n), identity(n), packed_factors(a, pivots)};
  double* permutation = result.permutation.mutable_data();
  double* lower = result.lower.mutable_data();
  double* upper = result.upper.mutable_data();
  for (Index i = 0; i < n; ++i) {
    swap_rows(permutation, n, i, pivots[i]);
    std::swap_ranges(upper + (i * n), upper + (i * n) + i, lower + (i * n));
  }
  return result;
}

double determinant(const Matrix& a) {
  if (!is_finite(a)) return std::numeric_limits<double>::quiet_NaN();
  const Scratch<int> pivots(a.rows());
  const Matrix factors = packed_factors(a, pivots);
  // With the exponent kept apart, only a result that is out of range overflows.
  double fraction = 1;
  long exponent = 0;
  for (Index i = 0; i < a.rows(); ++i) {
    int of_pivot = 0;
    int of_product = 0;
    const double pivot = std::frexp(factors.at(i, i), &of_pivot);
    fraction = std::frexp(fraction * (pivots[i] == i ? pivot : -pivot), &of_product);
    exponent += of_pivot + of_product;
  }
  return std::scalbln(fraction, exponent) + 0.0;  // adding zero turns -0 into 0
}

}  // namespace fanfold::algebra
