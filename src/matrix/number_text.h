#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers to and from text, the same in every locale.
namespace fanfold {

// The shortest digits that read back exactly, laid out as Java does: 3.0, 0.001, 1.0E-4, NaN, -Infinity.
void append_real(std::string& out, double value);
std::string real_text(double value);

// Each takes the whole text, apart from blanks around it. A real may be NaN, Inf or Infinity, in any letter case.
std::optional<double> parse_real(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<bool> parse_boolean(std::string_view text);

std::string_view trimmed(std::string_view text);
// Removes and returns the first run of characters that are not blank. Empty once there is none.
std::string_view take_word(std::string_view& text);
bool equal_but_for_case(std::string_view a, std::string_view b);
// For messages: in double quotes, cut short, and with unprintable bytes escaped.
std::string in_quotes(std::string_view text);

}  // namespace fanfold
