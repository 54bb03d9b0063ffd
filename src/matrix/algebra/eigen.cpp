#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "matrix/algebra/algebra.h"
#include "matrix/algebra/blas.h"
#include "matrix/algebra/factorizations.h"
#include "matrix/copy.h"
#include "matrix/scratch.h"

namespace fanfold::algebra {
namespace {

constexpr Index kLargestWithoutLapack = 8;

// One of Jacobi's rotations: clears cell (p, q) of `a`, and turns the rows of `vectors` with it.
void rotate(double* a, double* vectors, Index n, Index p, Index q) {
  const double cotangent = (a[(q * n) + q] - a[(p * n) + p]) / (2 * a[(p * n) + q]);
  const double tangent = std::copysign(1.0, cotangent) / (std::fabs(cotangent) + std::hypot(cotangent, 1.0));
  const double cosine = 1 / std::sqrt((tangent * tangent) + 1);
  const double sine = tangent * cosine;
  const auto turn = [=](double& x, double& y) {
    y = (sine * std::exchange(x, (cosine * x) - (sine * y))) + (cosine * y);
  };
  const double shift = tangent * a[(p * n) + q];
  a[(p * n) + p] -= shift;
  a[(q * n) + q] += shift;
  a[(p * n) + q] = a[(q * n) + p] = 0;
  for (Index k = 0; k < n; ++k) {
    turn(vectors[(p * n) + k], vectors[(q * n) + k]);
    if (k == p || k == q) continue;
    turn(a[(p * n) + k], a[(q * n) + k]);
    a[(k * n) + p] = a[(p * n) + k];
    a[(k * n) + q] = a[(q * n) + k];
  }
}

Eigensystem by_rotations(Matrix matrix) {
  constexpr int kMostSweeps = 60;  // convergence is quadratic, and takes fewer than ten
  const Index n = matrix.rows();
  double* a = matrix.mutable_data();
  Matrix rotations = identity(n);
  double* vectors = rotations.mutable_data();
  const auto diagonal = [=](Index i) { return a[(i * n) + i]; };
  bool changed = true;
  for (int sweep = 0; changed && sweep < kMostSweeps; ++sweep) {
    changed = false;
    for (Index q = 1; q < n; ++q) {
      for (Index p = 0; p < q; ++p) {
        const double scale = std::sqrt(std::fabs(diagonal(p))) * std::sqrt(std::fabs(diagonal(q)));
        if (std::fabs(a[(p * n) + q]) <= std::numeric_limits<double>::epsilon() * scale) continue;
        rotate(a, vectors, n, p, q);
        changed = true;
      }
    }
  }

  const Scratch<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, diagonal);
  Eigensystem result{Matrix::uninitialized(n, 1), Matrix::uninitialized(n, n)};
  for (Index i = 0; i < n; ++i) {
    result.values.mutable_data()[i] = diagonal(order[i]);
    copy_block(vectors + (order[i] * n), 1, result.vectors.mutable_data() + i, n, n, 1);
  }
  return result;
}

Eigensystem by_lapack(Matrix a) {
  const Index n = a.rows();
  Matrix values = Matrix::uninitialized(n, 1);
  const Scratch<double> work(1 + (6 * n) + (2 * n * n));
  const Scratch<int> integer_work(3 + (5 * n));
  const int status =
      blas().dsyevd(LAPACK_COL_MAJOR, 'V', 'L', blas_size(n), a.mutable_data(), blas_size(n), values.mutable_data(),
                    work.data(), blas_size(work.size()), integer_work.data(), blas_size(integer_work.size()));
  if (status != 0) fail<JobError>("`eigen` did not converge on a {} matrix", a.shape_text());
  return {std::move(values), transposed(std::move(a))};
}

}  // namespace

Eigensystem symmetric_eigensystem(const Matrix& a) {
  if (!is_finite(a)) return {all_nan(a.rows(), 1), all_nan(a.rows(), a.cols())};
  require_symmetry(a, "eigen");
  return a.rows() <= kLargestWithoutLapack ? by_rotations(a) : by_lapack(a);
}

}  // namespace fanfold::algebra
