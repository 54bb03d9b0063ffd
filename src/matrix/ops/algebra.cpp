// Products, linear systems and eigenvalues. The numerical work is in matrix/algebra.
#include "matrix/algebra/algebra.h"

#include "base/error.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"
#include "matrix/split/products.h"

namespace fanfold::ops {
namespace {

using algebra::Transposed;

// In the shape that the script gave it, before a rewrite folded its transpose into the product.
std::string describe_factor(const Value& factor, bool transposed) {
  if (!transposed || !factor.is(Kind::matrix)) return describe(factor);
  return text("a {}x{} matrix", factor.matrix().cols(), factor.matrix().rows());
}

template <Transposed kTransposed>
Value product(const Arguments& arguments) {
  constexpr bool kLeft = kTransposed == Transposed::left;
  constexpr bool kRight = kTransposed == Transposed::right;
  const bool are_matrices = arguments[0].is(Kind::matrix) && arguments[1].is(Kind::matrix);
  if (are_matrices) {
    const Matrix& a = arguments[0].matrix();
    const Matrix& b = arguments[1].matrix();
    if ((kLeft ? a.rows() : a.cols()) == (kRight ? b.cols() : b.rows())) {
      split::Ranks* const ranks = arguments.context().ranks;
      return ranks != nullptr ? split::multiply(*ranks, a, b, kTransposed) : algebra::multiply(a, b, kTransposed);
    }
  }
  fail<JobError>("cannot multiply {} by {}: `%*%` needs {}", describe_factor(arguments[0], kLeft),
                 describe_factor(arguments[1], kRight),
                 are_matrices ? "as many columns on the left as rows on the right" : "two matrices");
}

Value solve(const Arguments& arguments) {
  const Matrix& a = matrix_argument(arguments, 0);
  const Matrix& b = matrix_argument(arguments, 1);
  if (a.rows() != b.rows()) {
    fail<JobError>("`solve` needs equal row counts, but got a {} matrix and a {} matrix", a.shape_text(),
                   b.shape_text());
  }
  if (a.rows() < a.cols()) {
    fail<JobError>("cannot solve: the {} matrix is singular (it has fewer rows than columns)", a.shape_text());
  }
  return a.rows() == a.cols() ? algebra::solve_square(a, b) : algebra::solve_least_squares(a, b);
}

Value eigen(const Arguments& arguments) {
  const Matrix& a = matrix_argument(arguments, 0);
  if (a.rows() != a.cols()) wrong_argument(arguments, 0, "a square matrix");
  auto [values, vectors] = algebra::symmetric_eigensystem(a);
  return Value(List{.entries = {std::move(values), std::move(vectors)}});
}

Operator product_entry(std::string_view name, Form form, Value (*run)(const Arguments&)) {
  return {.name = name,
          .parameters = {{"x"}, {"y"}},
          .form = form,
          .run = run,
          .cost = 2,
          .zeros = Zeros::kept_if_any,
          .callable = false,
          .on_ranks = OnRanks::as_they_are};
}

}  // namespace

Table algebra_operators() {
  return {
      product_entry("%*%", Form::product, product<Transposed::neither>),
      product_entry("t%*%", Form::product_tn, product<Transposed::left>),
      product_entry("%*%t", Form::product_nt, product<Transposed::right>),
      {"solve", {{"A"}, {"b"}}, Form::solve, solve},
      {.name = "eigen", .parameters = {{"A"}}, .form = Form::list, .run = eigen, .results = 2},
  };
}

}  // namespace fanfold::ops
