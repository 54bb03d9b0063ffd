#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "matrix/algebra/blas.h"
#include "matrix/algebra/factorizations.h"

namespace fanfold::algebra {
namespace {

constexpr Index kLargestWithoutLapack = 48;

// In place, in the lower triangle. As LAPACK does, gives 0 or the size of the first leading block that fails.
Index factor_by_rows(double* a, Index n) {
  for (Index i = 0; i < n; ++i) {
    double* row = a + (i * n);
    for (Index j = 0; j <= i; ++j) {
      const double* earlier = a + (j * n);
      double rest = row[j];
      for (Index k = 0; k < j; ++k) rest -= row[k] * earlier[k];
      if (j == i && !(rest > 0)) return i + 1;
      row[j] = j == i ? std::sqrt(rest) : rest / earlier[j];
    }
  }
  return 0;
}

}  // namespace

Matrix cholesky(const Matrix& a) {
  const Index n = a.rows();
  if (!is_finite(a)) return all_nan(n, n);
  require_symmetry(a, "cholesky");
  Matrix lower = a;
  double* cells = lower.mutable_data();
  // LAPACK sees the transpose, so its upper triangle is our lower one.
  const Index failed = n <= kLargestWithoutLapack
                           ? factor_by_rows(cells, n)
                           : blas().dpotrf(LAPACK_COL_MAJOR, 'U', blas_size(n), cells, blas_size(n));
  if (failed != 0) {
    fail<JobError>("`cholesky` needs a positive definite matrix, but the leading {0}x{0} block of this {1} one is not",
                   failed, a.shape_text());
  }
  for (Index i = 0; i < n; ++i) std::fill(cells + (i * n) + i + 1, cells + ((i + 1) * n), 0);
  return lower;
}

}  // namespace fanfold::algebra
