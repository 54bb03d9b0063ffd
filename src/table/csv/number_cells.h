#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers as people write them. Each function takes the whole of a cell or nothing.
namespace fanfold::table::csv {

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// With no separators.
std::optional<std::int64_t> parse_integer(std::string_view cell);
std::optional<double> parse_real(std::string_view cell, bool decimal_comma);

// The cell with a plain minus sign, and without its thousands separators, which must all be alike and in their places:
// the mark that is not the decimal one, an apostrophe, or a space of any kind. Empty if there was nothing to change.
std::string without_separators(std::string_view cell, char decimal_mark);

// Plain, or with separators.
std::optional<std::int64_t> parse_grouped_integer(std::string_view cell, char decimal_mark);
std::optional<double> parse_grouped_real(std::string_view cell, char decimal_mark);

// The rest are for cells that are known to be numbers.
bool has_separators(std::string_view cell, char decimal_mark);
// 10.100.200.100
bool is_dotted_quad(std::string_view cell);
// Whether the nearest double can be printed with the cell's digits, as it can if the cell was printed from one.
bool double_keeps_digits(std::string_view cell, char decimal_mark);

}  // namespace fanfold::table::csv
