// Arithmetic that pairs cells up in ways of its own, or that is given its operator as a string.
#include <array>

#include "base/error.h"
#include "matrix/blocks.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"
#include "matrix/split/operators.h"

namespace fanfold::ops {
namespace {

// Those that take two operands cell by cell.
const std::vector<const Operator*>& binary_operators() {
  static const std::vector<const Operator*> found = [] {
    std::vector<const Operator*> binary;
    for (const Operator& op : all_operators()) {
      if (op.parameters.size() == 2 && (op.form == Form::cell || op.name.starts_with("bitw"))) binary.push_back(&op);
    }
    return binary;
  }();
  return found;
}

Value apply_named_operator(const Arguments& arguments) {
  std::string_view name = string_argument(arguments, 2);
  if (name == "&&" || name == "||") name.remove_suffix(1);
  for (const Operator* op : binary_operators()) {
    if (op->name != name) continue;
    Value left = arguments[0];
    Value right = arguments[1];
    const std::array operands{&left, &right};
    return split::run(*op, operands, 0, arguments.context());
  }
  wrong_value(arguments, 2, R"(a binary operator such as "*", "<" or "min")", text("\"{}\"", name));
}

Value outer(const Arguments& arguments) {
  column_argument(arguments, 0);
  if (matrix_argument(arguments, 1).rows() != 1) wrong_argument(arguments, 1, "a row vector");
  return apply_named_operator(arguments);
}

Value predicate(const Arguments& arguments) {
  if (!arguments[1].is(Kind::matrix)) matrix_argument(arguments, 0);
  return apply_named_operator(arguments);
}

// Each row is as many equal runs as there are biases.
template <CellOp kOp>
Value with_bias(const Arguments& arguments) {
  const Matrix bias = column_argument(arguments, 1);
  const Index cols = matrix_argument(arguments, 0).cols();
  if (bias.rows() == 0 || cols % bias.rows() != 0) {
    wrong_argument(arguments, 1, text("a column whose length divides the {} columns of `x`", cols));
  }
  Matrix x = take_matrix(arguments, 0);
  if (x.size() == 0) return x;
  double* cells = x.mutable_data();
  const auto biases = bias.cells();
  const Index run = cols / bias.rows();
  for_row_blocks(x.rows(), cols, [&](Index begin, Index end) {
    for (double* cell = cells + (begin * cols); cell != cells + (end * cols);) {
      for (const double value : biases) {
        for (Index i = 0; i < run; ++i, ++cell) *cell = cell_meaning(kOp, *cell, value, 0.0);
      }
    }
  });
  return x;
}

}  // namespace

Table pairing_operators() {
  return {
      ungathered({"outer", {{"x"}, {"y"}, {"op"}}, Form::matrix, outer}),
      ungathered({"ppred", {{"x"}, {"y"}, {"op"}}, Form::matrix, predicate}),
      {"bias_add", {{"x"}, {"bias"}}, Form::like_first, with_bias<CellOp::add>},
      {"bias_multiply", {{"x"}, {"bias"}}, Form::like_first, with_bias<CellOp::multiply>},
  };
}

}  // namespace fanfold::ops
