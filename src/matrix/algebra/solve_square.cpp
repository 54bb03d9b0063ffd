// Gaussian elimination with row scaling and partial pivoting.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "base/error.h"
#include "matrix/algebra/algebra.h"
#include "matrix/algebra/blas.h"
#include "matrix/algebra/large_systems.h"
#include "matrix/scratch.h"

namespace fanfold::algebra {
namespace {

constexpr Index kLargestWithoutLapack = 48;

// A pivot this far below the largest cell of its column calls for the full test of singularity.
constexpr double kSuspiciousPivot = 1e-6;
// Singular means that rounding errors alone would change the determinant by a percent or more.
constexpr double kSingularCondition = 1e14;

[[noreturn]] void singular(Index n) {
  fail<JobError>("cannot solve: the {0}x{0} matrix is singular (its columns are linearly dependent)", n);
}

// The power of two that brings `magnitude` to between 1 and 2, as nearly as a double allows. It rounds nothing.
double unit_scale(double magnitude) {
  constexpr unsigned kFractionBits = 52;
  constexpr std::uint64_t kTwiceBias = 2046;
  const std::uint64_t exponent = std::min(std::bit_cast<std::uint64_t>(magnitude) >> kFractionBits, kTwiceBias - 1);
  return std::bit_cast<double>((kTwiceBias - exponent) << kFractionBits);
}

// `Size` is Index, or for the smallest systems a constant, which unrolls every loop.
template <class Size, class Width>
struct System {
  Size size;
  Width width;
  double* lu;            // n x n: first the scaled matrix, then its factors, with L's unit diagonal left out
  double* x;             // n x width: first the scaled right-hand sides, then the solution
  double* column_sizes;  // the largest magnitude in each column of the scaled matrix

  [[nodiscard]] double& at(Index row, Index col) const { return lu[(row * size) + col]; }

  // False if `a` is not finite.
  [[nodiscard]] bool load(const double* a, const double* b) const {
    const Index n = size;
    bool finite = true;
    std::fill_n(column_sizes, n, 0);
    for (Index i = 0; i < n; ++i) {
      double largest = 0;
#pragma GCC unroll 8
      for (Index j = 0; j < n; ++j) {
        largest = std::max(largest, std::fabs(a[(i * n) + j]));
        finite &= std::isfinite(a[(i * n) + j]);
      }
      const double scale = unit_scale(largest);
#pragma GCC unroll 8
      for (Index j = 0; j < n; ++j) {
        at(i, j) = a[(i * n) + j] * scale;
        column_sizes[j] = std::max(column_sizes[j], std::fabs(at(i, j)));
      }
      for (Index j = 0; j < width; ++j) x[(i * width) + j] = b[(i * width) + j] * scale;
    }
    return finite;
  }

  void swap_right_sides(Index i, Index k) const {
    std::swap_ranges(x + (i * width), x + ((i + 1) * width), x + (k * width));
  }

  void factor() const {
    const Index n = size;
#pragma GCC unroll 8
    for (Index k = 0; k < n; ++k) {
      Index pivot = k;
      double largest = std::fabs(at(k, k));
#pragma GCC unroll 8
      for (Index i = k + 1; i < n; ++i) {
        if (std::fabs(at(i, k)) > largest) pivot = i;
        largest = std::max(largest, std::fabs(at(i, k)));
      }
      if (largest == 0) singular(n);
      if (pivot != k) {
        std::swap_ranges(&at(k, 0), &at(k, 0) + n, &at(pivot, 0));
        swap_right_sides(k, pivot);
      }
#pragma GCC unroll 8
      for (Index i = k + 1; i < n; ++i) {
        const double multiple = at(i, k) /= at(k, k);
#pragma GCC unroll 8
        for (Index j = k + 1; j < n; ++j) at(i, j) -= multiple * at(k, j);
      }
    }
  }

  void substitute() const {
    const Index n = size;
    const auto subtract = [&](Index i, Index k) {
      const double multiple = at(i, k);
      for (Index j = 0; j < width; ++j) x[(i * width) + j] -= multiple * x[(k * width) + j];
    };
#pragma GCC unroll 8
    for (Index i = 1; i < n; ++i) {
#pragma GCC unroll 8
      for (Index k = 0; k < i; ++k) subtract(i, k);
    }
#pragma GCC unroll 8
    for (Index i = n - 1; i >= 0; --i) {
#pragma GCC unroll 8
      for (Index k = n - 1; k > i; --k) subtract(i, k);
      for (Index j = 0; j < width; ++j) x[(i * width) + j] /= at(i, i);
    }
  }

  [[nodiscard]] bool has_suspicious_pivot() const {
    const Index n = size;
    bool found = false;
#pragma GCC unroll 8
    for (Index k = 0; k < n; ++k) found |= std::fabs(at(k, k)) <= kSuspiciousPivot * column_sizes[k];
    return found;
  }
};

using AnySystem = System<Index, Index>;

void factor_any_size(const AnySystem& system) {
  if (system.size <= kLargestWithoutLapack) {
    system.factor();
    return;
  }
  // LAPACK wants columns to be contiguous.
  const auto transpose = [&] {
    for (Index i = 0; i < system.size; ++i) {
      for (Index j = 0; j < i; ++j) std::swap(system.at(i, j), system.at(j, i));
    }
  };
  const int n = blas_size(system.size);
  const Scratch<int> pivots(n);
  transpose();
  const bool has_factors = n > kLargestWholeSystem
                               ? factor_in_panels(system.lu, n, pivots.data())
                               : blas().dgetrf(LAPACK_COL_MAJOR, n, n, system.lu, n, pivots.data()) == 0;
  if (!has_factors) singular(n);
  transpose();
  for (Index k = 0; k < n; ++k) {
    if (pivots[k] - 1 != k) system.swap_right_sides(k, pivots[k] - 1);
  }
}

void substitute_any_size(const AnySystem& system) {
  if (system.size <= kLargestWithoutLapack || system.width == 0) {
    system.substitute();
    return;
  }
  const int n = blas_size(system.size);
  const int width = blas_size(system.width);
  if (n > kLargestWholeSystem) return substitute_in_bands(system.lu, n, system.x, width);
  blas().dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, n, width, 1, system.lu, n, system.x,
               width);
  blas().dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, n, width, 1, system.lu, n, system.x,
               width);
}

// Elimination leaves an error of about epsilon * (|L| |U|)[i, j] in cell (i, j), which changes the determinant by that
// times inverse[j, i] of itself. Scaling a row or a column cancels out of every such product.
[[gnu::noinline]] void reject_if_singular(double* lu, Index n) {
  Matrix inverse = Matrix::filled(n, n, 0);
  Matrix lower = Matrix::filled(n, n, 0);
  Matrix upper = Matrix::filled(n, n, 0);
  for (Index i = 0; i < n; ++i) {
    inverse.mutable_data()[(i * n) + i] = lower.mutable_data()[(i * n) + i] = 1;
    for (Index j = 0; j < n; ++j) (j < i ? lower : upper).mutable_data()[(i * n) + j] = std::fabs(lu[(i * n) + j]);
  }
  substitute_any_size({n, n, lu, inverse.mutable_data(), nullptr});
  const Matrix errors = multiply(lower, upper);
  double squares = 0;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      const double change = errors.at(i, j) * inverse.at(j, i);
      squares += change * change;
    }
  }
  if (!(std::sqrt(squares) < kSingularCondition)) singular(n);
}

template <Index kSize>
bool solve_small(const double* a, const double* b, double* __restrict x) {
  std::array<double, kSize * kSize> lu;
  std::array<double, kSize> column_sizes;
  const System<std::integral_constant<Index, kSize>, std::integral_constant<Index, 1>> system{
      {}, {}, lu.data(), x, column_sizes.data()};
  if (!system.load(a, b)) return false;
  system.factor();
  if (system.has_suspicious_pivot()) reject_if_singular(lu.data(), kSize);
  system.substitute();
  return true;
}

bool solve_any_size(const Matrix& a, const Matrix& b, double* x) {
  const Scratch<double> storage(a.size() + a.cols());
  const AnySystem system{a.rows(), b.cols(), storage.data(), x, storage.data() + a.size()};
  if (!system.load(a.data(), b.data())) return false;
  factor_any_size(system);
  if (system.has_suspicious_pivot()) reject_if_singular(system.lu, system.size);
  substitute_any_size(system);
  return true;
}

}  // namespace

Matrix solve_square(const Matrix& a, const Matrix& b) {
  static constexpr std::array kSmallSolvers{solve_small<1>, solve_small<2>, solve_small<3>, solve_small<4>,
                                            solve_small<5>, solve_small<6>, solve_small<7>, solve_small<8>};
  Matrix result = Matrix::uninitialized(a.cols(), b.cols());
  double* x = result.mutable_data();
  const bool is_small = b.cols() == 1 && a.rows() >= 1 && a.rows() <= std::ssize(kSmallSolvers);
  const bool finite = is_small ? kSmallSolvers[a.rows() - 1](a.data(), b.data(), x) : solve_any_size(a, b, x);
  if (!finite) std::fill_n(x, result.size(), std::numeric_limits<double>::quiet_NaN());
  return result;
}

}  // namespace fanfold::algebra
