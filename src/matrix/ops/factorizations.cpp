// Factorizations, inverses and determinants. The numerical work is in matrix/algebra.
#include "matrix/algebra/factorizations.h"

#include "matrix/algebra/algebra.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"

namespace fanfold::ops {
namespace {

Value inverse(const Arguments& arguments) {
  const Matrix& a = square_argument(arguments, 0);
  return algebra::solve_square(a, algebra::identity(a.rows()));
}

Value determinant(const Arguments& arguments) { return Value(algebra::determinant(square_argument(arguments, 0))); }

Value cholesky(const Arguments& arguments) { return algebra::cholesky(square_argument(arguments, 0)); }

Value lu(const Arguments& arguments) {
  auto [permutation, lower, upper] = algebra::lu(square_argument(arguments, 0));
  return Value(List{.entries = {std::move(permutation), std::move(lower), std::move(upper)}});
}

Value qr(const Arguments& arguments) {
  auto [reflectors, upper] = algebra::qr(matrix_argument(arguments, 0));
  return Value(List{.entries = {std::move(reflectors), std::move(upper)}});
}

Value qr_factor(const Arguments& arguments) { return algebra::qr_factor(matrix_argument(arguments, 0)); }

Value svd(const Arguments& arguments) {
  auto [left, values, right] = algebra::svd(matrix_argument(arguments, 0));
  return Value(List{.entries = {std::move(left), std::move(values), std::move(right)}});
}

}  // namespace

Table factorization_operators() {
  return {
      {"inv", {{"A"}}, Form::like_first, inverse},
      {"det", {{"A"}}, Form::scalar, determinant},
      {"cholesky", {{"A"}}, Form::like_first, cholesky},
      {"qrFactor", {{"A"}}, Form::any, qr_factor},
      {.name = "lu", .parameters = {{"A"}}, .form = Form::list, .run = lu, .results = 3},
      {.name = "qr", .parameters = {{"A"}}, .form = Form::list, .run = qr, .results = 2},
      {.name = "svd", .parameters = {{"A"}}, .form = Form::list, .run = svd, .results = 3},
  };
}

}  // namespace fanfold::ops
