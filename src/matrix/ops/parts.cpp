// A matrix's triangles, its trace, and its rows in reverse.
#include <algorithm>

#include "matrix/blocks.h"
#include "matrix/compensated_sum.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"

namespace fanfold::ops {
namespace {

template <bool kUpper>
Value triangle(const Arguments& arguments) {
  const Index gap = boolean_argument(arguments, 1) ? 0 : 1;
  const bool keeps_values = boolean_argument(arguments, 2);
  const Index rows = matrix_argument(arguments, 0).rows();
  const Index cols = arguments[0].matrix().cols();
  Matrix result = keeps_values ? take_matrix(arguments, 0) : Matrix::filled(rows, cols, 1);
  if (result.size() == 0) return result;
  double* cells = result.mutable_data();
  for_row_blocks(rows, cols, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Index first = kUpper ? 0 : std::min(cols, row + 1 - gap);
      const Index last = kUpper ? std::min(cols, row + gap) : cols;
      std::fill_n(cells + (row * cols) + first, last - first, 0);
    }
  });
  return result;
}

Value trace(const Arguments& arguments) {
  const Matrix& x = square_argument(arguments, 0);
  CompensatedSum sum;
  for (Index i = 0; i < x.rows(); ++i) sum.add(x.at(i, i));
  return Value(sum.total);
}

Value reversed(const Arguments& arguments) {
  Matrix x = take_matrix(arguments, 0);
  if (x.size() == 0) return x;
  double* cells = x.mutable_data();
  const Index rows = x.rows();
  const Index cols = x.cols();
  for_row_blocks(rows / 2, 2 * cols, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      std::swap_ranges(cells + (row * cols), cells + ((row + 1) * cols), cells + ((rows - 1 - row) * cols));
    }
  });
  return x;
}

}  // namespace

Table part_operators() {
  const std::vector<Parameter> of_triangle{{"target"}, {"diag", Value(false)}, {"values", Value(false)}};
  return {
      {"upper.tri", of_triangle, Form::like_first, triangle<true>},
      {"lower.tri", of_triangle, Form::like_first, triangle<false>},
      {"trace", {{"x"}}, Form::scalar, trace},
      {"rev", {{"x"}}, Form::like_first, reversed},
  };
}

}  // namespace fanfold::ops
