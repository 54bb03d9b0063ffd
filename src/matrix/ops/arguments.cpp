#include "matrix/ops/arguments.h"

#include <algorithm>

#include "base/error.h"
#include "matrix/convert.h"
#include "matrix/number_text.h"

namespace fanfold::ops {

void wrong_value(const Arguments& arguments, std::size_t i, std::string_view needed, std::string_view found) {
  const Operator& op = arguments.op();
  if (op.parameters.size() == 1) fail<JobError>("`{}` needs {}, not {}", op.name, needed, found);
  const Parameter& parameter = op.parameters[std::min(i, op.parameters.size() - 1)];
  fail<JobError>("`{}` needs {} for `{}`, not {}", op.name, needed, parameter.name, found);
}

void wrong_argument(const Arguments& arguments, std::size_t i, std::string_view needed) {
  wrong_value(arguments, i, needed, describe(arguments[i]));
}

const Matrix& column_argument(const Arguments& arguments, std::size_t i) {
  const Value& value = arguments[i];
  if (!value.is(Kind::matrix) || value.matrix().cols() != 1) wrong_argument(arguments, i, "a column vector");
  return value.matrix();
}

const Matrix& square_argument(const Arguments& arguments, std::size_t i) {
  const Value& value = arguments[i];
  if (!value.is(Kind::matrix) || value.matrix().rows() != value.matrix().cols()) {
    wrong_argument(arguments, i, "a square matrix");
  }
  return value.matrix();
}

const Matrix& vector_argument(const Arguments& arguments, std::size_t i, Index length) {
  const Matrix& matrix = matrix_argument(arguments, i);
  if (matrix.size() != length || std::min(matrix.rows(), matrix.cols()) > 1) {
    wrong_argument(arguments, i, text("a vector of length {}", length));
  }
  return matrix;
}

std::int64_t integer_argument(const Arguments& arguments, std::size_t i) {
  return arguments[i].is(Kind::integer) ? arguments[i].integer() : truncate(real_argument(arguments, i));
}

Index count_argument(const Arguments& arguments, std::size_t i) {
  if (!(real_argument(arguments, i) >= 0)) wrong_value(arguments, i, "a count of 0 or more", to_text(arguments[i]));
  return integer_argument(arguments, i);
}

bool boolean_argument(const Arguments& arguments, std::size_t i) {
  if (!arguments[i].is_number()) wrong_argument(arguments, i, "TRUE or FALSE");
  return arguments[i].number() != 0;
}

const std::string& string_argument(const Arguments& arguments, std::size_t i) {
  if (!arguments[i].is(Kind::string)) wrong_argument(arguments, i, "a string");
  return arguments[i].string();
}

const List& list_argument(const Arguments& arguments, std::size_t i) {
  if (!arguments[i].is(Kind::list)) wrong_argument(arguments, i, "a list");
  return arguments[i].list();
}

std::size_t choice_argument(const Arguments& arguments, std::size_t i,
                            std::initializer_list<std::string_view> choices) {
  const std::string& given = string_argument(arguments, i);
  const auto* found = std::ranges::find_if(choices, [&](auto choice) { return equal_but_for_case(choice, given); });
  if (found != choices.end()) return found - choices.begin();
  std::string needed;
  for (const std::string_view& choice : choices) {
    if (!needed.empty()) needed += &choice + 1 == choices.end() ? " or " : ", ";
    needed += text("\"{}\"", choice);
  }
  wrong_value(arguments, i, needed, in_quotes(given));
}

}  // namespace fanfold::ops
