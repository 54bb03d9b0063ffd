#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "matrix/value.h"

// Checked conversions between scalars. Each throws JobError, calling the value `what`, if it is of the wrong kind.
namespace fanfold {

// Toward zero, and clamped to the range of an integer; NaN becomes 0.
std::int64_t truncate(double value);

// Truncates a double.
std::int64_t to_integer(const Value& value, std::string_view what);
double to_real(const Value& value, std::string_view what);
// A number is true when it is not zero.
bool to_boolean(const Value& value, std::string_view what);

// A value as `print` shows it: 3, 3.0, 1.0E-4, TRUE.
std::string to_text(const Value& value);

// How `toString` lays a matrix out.
struct MatrixLayout {
  Index rows = 100;  // the rest is cut off
  Index cols = 100;
  int decimals = 3;
  bool sparse = false;  // a line "row column value" for each cell that is not zero
  std::string_view separator = " ";
  std::string_view line_end = "\n";
};
std::string to_text(const Value& value, const MatrixLayout& layout);

}  // namespace fanfold
