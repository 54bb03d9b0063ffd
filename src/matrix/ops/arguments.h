#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "matrix/operator.h"

// Checked access to an operator's arguments. Each throws JobError, naming the operator and the parameter.
namespace fanfold::ops {

// "`order` needs a matrix for `target`, not a string"
[[noreturn]] void wrong_argument(const Arguments& arguments, std::size_t i, std::string_view needed);
// The same for an argument of the right kind, with `found` after the "not".
[[noreturn]] void wrong_value(const Arguments& arguments, std::size_t i, std::string_view needed,
                              std::string_view found);

inline bool is_given(const Arguments& arguments, std::size_t i) { return !arguments[i].is(Kind::none); }

inline const Value& any_argument(const Arguments& arguments, std::size_t i) {
  if (!is_given(arguments, i)) wrong_argument(arguments, i, "a variable that has been set");
  return arguments[i];
}

inline const Matrix& matrix_argument(const Arguments& arguments, std::size_t i) {
  if (!arguments[i].is(Kind::matrix)) wrong_argument(arguments, i, "a matrix");
  return arguments[i].matrix();
}

// The same as the operator's own, to be changed in place. Do not read argument i afterwards.
inline Matrix take_matrix(const Arguments& arguments, std::size_t i) {
  matrix_argument(arguments, i);
  return std::move(arguments.take(i).matrix());
}

inline double real_argument(const Arguments& arguments, std::size_t i) {
  if (!arguments[i].is_number()) wrong_argument(arguments, i, "a number");
  return arguments[i].number();
}

const Matrix& column_argument(const Arguments& arguments, std::size_t i);
const Matrix& square_argument(const Arguments& arguments, std::size_t i);
// A row or a column of exactly `length` cells.
const Matrix& vector_argument(const Arguments& arguments, std::size_t i, Index length);
std::int64_t integer_argument(const Arguments& arguments, std::size_t i);
// An integer that is not negative.
Index count_argument(const Arguments& arguments, std::size_t i);
bool boolean_argument(const Arguments& arguments, std::size_t i);
const std::string& string_argument(const Arguments& arguments, std::size_t i);
const List& list_argument(const Arguments& arguments, std::size_t i);
// The position among `choices` of a string argument. Letter case does not matter.
std::size_t choice_argument(const Arguments& arguments, std::size_t i, std::initializer_list<std::string_view> choices);

}  // namespace fanfold::ops
