#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "matrix/value.h"

// From the spelling of a literal to its value, in a script or on the command line.
namespace fanfold::dml {

// Each takes an optional sign, and is empty unless the whole text is such a number.
std::optional<std::int64_t> parse_integer(std::string_view spelling);
std::optional<double> parse_real(std::string_view spelling);

// Whether `letter` may follow a backslash.
bool is_escape(char letter);
// Applies the escapes. Two backslashes stay two, and so does a backslash before anything else.
std::string unescape(std::string_view spelling);

// The first that fits of a boolean, an integer, a double and a string.
Value script_argument_value(std::string_view spelling);

}  // namespace fanfold::dml
