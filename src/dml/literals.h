#pragma once

#include <string>
#include <string_view>

#include "matrix/value.h"

// From the spelling of a literal to its value, in a script or on the command line.
namespace fanfold::dml {

// Whether `letter` may follow a backslash.
bool is_escape(char letter);
// Applies the escapes. Any other backslash stays. As in SystemDS, one backslash does not protect the next: `\\d` is
// unchanged, and `\\n` is a backslash and a newline.
std::string unescape(std::string_view spelling);

// The first that fits of a boolean, an integer, a double and a string.
Value script_argument_value(std::string_view spelling);

}  // namespace fanfold::dml
