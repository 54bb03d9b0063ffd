#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "matrix/value.h"

// Checked conversions between scalars. Each throws JobError, calling the value `what`, if it is of the wrong kind.
namespace fanfold {

// Truncates toward zero; NaN becomes 0.
std::int64_t to_integer(const Value& value, std::string_view what);
double to_real(const Value& value, std::string_view what);
// A number is true when it is not zero.
bool to_boolean(const Value& value, std::string_view what);

// A value as `print` shows it: 3, 3.0, 1.0E-4, TRUE.
std::string to_text(const Value& value);

}  // namespace fanfold
