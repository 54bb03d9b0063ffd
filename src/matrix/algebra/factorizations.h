#pragma once

#include <string_view>

#include "matrix/matrix.h"

// Factorizations. The caller has checked the shapes. Small matrices need no library, and large ones go to LAPACK on
// one thread. Where the matrix holds NaN or an infinity, every result is NaN.
namespace fanfold::algebra {

// The lower factor. Throws JobError unless `a` is symmetric and positive definite.
Matrix cholesky(const Matrix& a);

// permutation * a = lower * upper, by partial pivoting. `a` is square, and may be singular.
struct Lu {
  Matrix permutation;
  Matrix lower;  // with a unit diagonal
  Matrix upper;
};
Lu lu(const Matrix& a);
double determinant(const Matrix& a);

// a = Q * upper. Both results have a's shape.
struct Qr {
  // Q is the product, from left to right, of I - h * t(h) / h[j] for each column j, called h, that is not zero.
  Matrix reflectors;
  Matrix upper;
};
Qr qr(const Matrix& a);
// Q * x, where Q's reflectors come from qr() and have as many rows as x.
Matrix apply_reflectors(const Matrix& reflectors, Matrix x);
// The square, upper triangular R of a = Q * R, with no negative cell on its diagonal. Without Q, it takes one pass over
// `a`, on all threads.
Matrix qr_factor(const Matrix& a);

// a = left * values * t(right), with as many columns on each side as the shorter side of `a`.
struct Svd {
  Matrix left;
  Matrix values;  // diagonal, in falling order
  Matrix right;
};
Svd svd(const Matrix& a);

// What the factorizations share.

Matrix identity(Index size);
Matrix all_nan(Index rows, Index cols);
bool is_finite(const Matrix& a);
double largest_magnitude(const Matrix& a);
// Throws JobError, naming `caller`, unless the square matrix is symmetric to within rounding.
void require_symmetry(const Matrix& a, std::string_view caller);

}  // namespace fanfold::algebra
