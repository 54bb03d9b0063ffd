// What the factorizations share.
#include "matrix/algebra/factorizations.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "matrix/number_text.h"

namespace fanfold::algebra {

Matrix identity(Index size) {
  Matrix result = Matrix::filled(size, size, 0);
  double* cells = result.mutable_data();
  for (Index i = 0; i < size; ++i) cells[(i * size) + i] = 1;
  return result;
}

Matrix all_nan(Index rows, Index cols) { return Matrix::filled(rows, cols, std::numeric_limits<double>::quiet_NaN()); }

bool is_finite(const Matrix& a) {
  return std::ranges::all_of(a.cells(), [](double cell) { return std::isfinite(cell); });
}

double largest_magnitude(const Matrix& a) {
  double largest = 0;
  for (const double cell : a.cells()) largest = std::max(largest, std::fabs(cell));
  return largest;
}

// Products such as t(X) %*% (w * X) are symmetric only up to rounding.
void require_symmetry(const Matrix& a, std::string_view caller) {
  const double tolerance = 1e-9 * largest_magnitude(a);
  const double* cells = a.data();
  const Index n = a.rows();
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < i; ++j) {
      if (std::fabs(cells[(i * n) + j] - cells[(j * n) + i]) <= tolerance) continue;
      fail<JobError>("`{0}` needs a symmetric matrix, but [{1}, {2}] is {3} and [{2}, {1}] is {4}", caller, j + 1,
                     i + 1, real_text(a.at(j, i)), real_text(a.at(i, j)));
    }
  }
}

}  // namespace fanfold::algebra
