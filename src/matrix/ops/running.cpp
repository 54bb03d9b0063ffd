// Products, and running products and extremes. Each takes its cells strictly in order.
#include <functional>
#include <numeric>

#include "matrix/ops/arguments.h"
#include "matrix/ops/per_row.h"
#include "matrix/ops/topics.h"

namespace fanfold::ops {
namespace {

double product_of(const double* cells, Index count) {
  return std::accumulate(cells, cells + count, 1.0, std::multiplies());
}

Value product(const Arguments& arguments) {
  if (arguments[0].is_number()) return Value(arguments[0].number());
  const Matrix& x = matrix_argument(arguments, 0);
  return Value(product_of(x.data(), x.size()));
}

Value row_products(const Arguments& arguments) { return per_row(matrix_argument(arguments, 0), product_of); }

Value column_products(const Arguments& arguments) {
  const Matrix& x = matrix_argument(arguments, 0);
  Matrix result = Matrix::filled(1, x.cols(), 1);
  const std::span out(result.mutable_data(), x.cols());
  const double* cell = x.data();
  for (const double* end = cell + x.size(); cell != end;) {
    for (double& so_far : out) so_far *= *cell++;
  }
  return result;
}

template <CellOp kStep>
Value running(const Arguments& arguments) {
  Matrix x = take_matrix(arguments, 0);
  double* cells = x.mutable_data();
  const Index cols = x.cols();
  const Index size = x.size();
  for (Index i = cols; i < size; ++i) cells[i] = cell_meaning(kStep, cells[i - cols], cells[i], 0.0);
  return x;
}

// y[i] = x[i, 1] + x[i, 2] * y[i - 1]
Value running_sum_of_products(const Arguments& arguments) {
  const Matrix& x = matrix_argument(arguments, 0);
  if (x.cols() != 2) wrong_argument(arguments, 0, "a matrix of two columns");
  Matrix result = Matrix::uninitialized(x.rows(), 1);
  const double* row = x.data();
  double previous = 0;
  for (double& out : std::span(result.mutable_data(), x.rows())) {
    out = previous = row[0] + (row[1] * previous);
    row += 2;
  }
  return result;
}

}  // namespace

Table running_operators() {
  return {
      {"prod", {{"x"}}, Form::scalar, product},
      row_by_row({"rowProds", {{"x"}}, Form::column, row_products}),
      {"colProds", {{"x"}}, Form::matrix, column_products},
      {"cumprod", {{"x"}}, Form::like_first, running<CellOp::multiply>},
      {"cummin", {{"x"}}, Form::like_first, running<CellOp::min>},
      {"cummax", {{"x"}}, Form::like_first, running<CellOp::max>},
      {"cumsumprod", {{"x"}}, Form::column, running_sum_of_products},
  };
}

}  // namespace fanfold::ops
