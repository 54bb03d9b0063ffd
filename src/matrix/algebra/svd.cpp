// The singular value decomposition. A narrow matrix is reduced to a triangle, which rotations from both sides then
// make diagonal. Those keep both sets of vectors orthonormal at any rank.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "matrix/algebra/blas.h"
#include "matrix/algebra/factorizations.h"
#include "matrix/copy.h"
#include "matrix/scratch.h"

namespace fanfold::algebra {
namespace {

constexpr Index kWidestWithoutLapack = 8;

struct Rotation {
  double cosine = 1;
  double sine = 0;

  void turn(double& x, double& y) const { y = (sine * std::exchange(x, (cosine * x) - (sine * y))) + (cosine * y); }
  [[nodiscard]] Rotation then(const Rotation& next) const {
    return {(cosine * next.cosine) - (sine * next.sine), (sine * next.cosine) + (cosine * next.sine)};
  }
};

// Three n x n matrices, whose product left * middle * t(right) the rotations keep.
struct Factors {
  Index n;
  double* left;
  double* middle;
  double* right;

  [[nodiscard]] double& at(Index row, Index col) const { return middle[(row * n) + col]; }

  // Clears (p, q) and (q, p): one rotation makes their 2x2 block symmetric, and Jacobi's then makes it diagonal.
  void clear(Index p, Index q) const {
    double pp = at(p, p);
    double pq = at(p, q);
    double qp = at(q, p);
    double qq = at(q, q);
    const double length = std::hypot(pp + qq, pq - qp);
    const Rotation to_symmetric = length == 0 ? Rotation{} : Rotation{(pp + qq) / length, (pq - qp) / length};
    to_symmetric.turn(pp, qp);
    to_symmetric.turn(pq, qq);
    Rotation of_columns;
    if (pq != 0) {
      const double cotangent = (qq - pp) / (2 * pq);
      const double tangent = std::copysign(1.0, cotangent) / (std::fabs(cotangent) + std::hypot(cotangent, 1.0));
      const double cosine = 1 / std::sqrt((tangent * tangent) + 1);
      of_columns = {cosine, tangent * cosine};
    }
    const Rotation of_rows = to_symmetric.then(of_columns);
    for (Index k = 0; k < n; ++k) of_rows.turn(at(p, k), at(q, k));
    for (Index k = 0; k < n; ++k) {
      of_columns.turn(at(k, p), at(k, q));
      of_rows.turn(left[(k * n) + p], left[(k * n) + q]);
      of_columns.turn(right[(k * n) + p], right[(k * n) + q]);
    }
    at(p, q) = at(q, p) = 0;
  }

  // `middle` holds no cell much above 1.
  void diagonalize() const {
    constexpr int kMostSweeps = 60;  // convergence is quadratic, and takes about ten at most
    constexpr double kNegligible = 1e-290;
    bool changed = true;
    for (int sweep = 0; changed && sweep < kMostSweeps; ++sweep) {
      changed = false;
      for (Index q = 1; q < n; ++q) {
        for (Index p = 0; p < q; ++p) {
          const double scale = std::sqrt(std::fabs(at(p, p))) * std::sqrt(std::fabs(at(q, q)));
          const double limit = std::max(kNegligible, std::numeric_limits<double>::epsilon() * scale);
          if (std::fabs(at(p, q)) <= limit && std::fabs(at(q, p)) <= limit) continue;
          clear(p, q);
          changed = true;
        }
      }
    }
  }
};

// `a` has no more columns than rows.
Svd by_rotations(Matrix a) {
  const Index n = a.cols();
  int exponent = 0;
  std::frexp(largest_magnitude(a), &exponent);
  for (double& cell : std::span(a.mutable_data(), a.size())) cell = std::ldexp(cell, -exponent);
  Qr reduced = qr(a);
  Matrix left = identity(n);
  Matrix right = identity(n);
  const Factors factors{n, left.mutable_data(), reduced.upper.mutable_data(), right.mutable_data()};
  factors.diagonalize();

  const Scratch<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return std::pair(-std::fabs(factors.at(i, i)), i); });
  Svd result{Matrix::filled(a.rows(), n, 0), Matrix::filled(n, n, 0), Matrix::uninitialized(n, n)};
  double* sorted_left = result.left.mutable_data();
  double* sorted_right = result.right.mutable_data();
  for (Index j = 0; j < n; ++j) {
    const double value = factors.at(order[j], order[j]);
    result.values.mutable_data()[(j * n) + j] = std::ldexp(std::fabs(value), exponent);
    for (Index i = 0; i < n; ++i) {
      sorted_left[(i * n) + j] = std::copysign(1.0, value) * factors.left[(i * n) + order[j]];
      sorted_right[(i * n) + j] = factors.right[(i * n) + order[j]];
    }
  }
  result.left = apply_reflectors(reduced.reflectors, std::move(result.left));
  return result;
}

// LAPACK sees the transpose, so it gives t(right) and left.
Svd by_lapack(Matrix a) {
  const int rows = blas_size(a.rows());
  const int cols = blas_size(a.cols());
  const int rank = std::min(rows, cols);
  Svd result{Matrix::uninitialized(rows, rank), Matrix::filled(rank, rank, 0), Matrix::uninitialized(rank, cols)};
  const Scratch<double> values(rank);
  const Scratch<int> integer_work(Index{8} * rank);
  const auto run = [&](double* work, int work_size) {
    return blas().dgesdd(LAPACK_COL_MAJOR, 'S', cols, rows, a.mutable_data(), cols, values.data(),
                         result.right.mutable_data(), cols, result.left.mutable_data(), rank, work, work_size,
                         integer_work.data());
  };
  // LAPACK adds up its workspace in an int, so a size that would overflow there is refused here.
  blas_size((Index{4} * rank * rank) + (Index{7} * rank) + a.size());
  double best_size = 0;
  run(&best_size, -1);
  const Scratch<double> work(static_cast<Index>(best_size));
  if (run(work.data(), blas_size(work.size())) != 0) {
    fail<JobError>("`svd` did not converge on a {} matrix", a.shape_text());
  }
  copy_block(values.data(), 1, result.values.mutable_data(), rank + 1, rank, 1);
  result.right = transposed(std::move(result.right));
  return result;
}

}  // namespace

Svd svd(const Matrix& a) {
  const Index rank = std::min(a.rows(), a.cols());
  if (!is_finite(a)) return {all_nan(a.rows(), rank), all_nan(rank, rank), all_nan(a.cols(), rank)};
  if (rank > kWidestWithoutLapack) return by_lapack(a);
  if (a.rows() >= a.cols()) return by_rotations(a);
  Svd result = by_rotations(transposed(a));
  std::swap(result.left, result.right);
  return result;
}

}  // namespace fanfold::algebra
