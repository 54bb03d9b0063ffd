#include "dml/literals.h"

#include <fast_float/fast_float.h>

#include <charconv>

namespace fanfold::dml {
namespace {

constexpr std::string_view kEscapeLetters = "btnfr\"'";
constexpr std::string_view kEscapeMeanings = "\b\t\n\f\r\"'";

std::string_view without_plus(std::string_view spelling) {
  return spelling.starts_with('+') && !spelling.starts_with("+-") ? spelling.substr(1) : spelling;
}

}  // namespace

std::optional<std::int64_t> parse_integer(std::string_view spelling) {
  spelling = without_plus(spelling);
  const char* end = spelling.data() + spelling.size();
  std::int64_t value = 0;
  const auto parsed = std::from_chars(spelling.data(), end, value);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(value) : std::nullopt;
}

std::optional<double> parse_real(std::string_view spelling) {
  spelling = without_plus(spelling);
  // fast_float also reads `inf` and `nan`, which are strings to SystemDS.
  const std::string_view magnitude = spelling.substr(spelling.starts_with('-') ? 1 : 0);
  if (magnitude.find_first_of("0123456789.") != 0 && magnitude != "NaN" && magnitude != "Infinity") return std::nullopt;
  const char* end = spelling.data() + spelling.size();
  double value = 0;
  // Out of range is no error: the value is then zero or infinite.
  const auto parsed = fast_float::from_chars(spelling.data(), end, value);
  return parsed.ec != std::errc::invalid_argument && parsed.ptr == end ? std::optional(value) : std::nullopt;
}

bool is_escape(char letter) { return letter == '\\' || kEscapeLetters.find(letter) != std::string_view::npos; }

std::string unescape(std::string_view spelling) {
  std::string value;
  for (std::size_t i = 0; i < spelling.size(); ++i) {
    if (spelling[i] != '\\' || i + 1 == spelling.size()) {
      value += spelling[i];
    } else if (const std::size_t escape = kEscapeLetters.find(spelling[++i]); escape != std::string_view::npos) {
      value += kEscapeMeanings[escape];
    } else {
      value += spelling.substr(i - 1, 2);
    }
  }
  return value;
}

Value script_argument_value(std::string_view spelling) {
  if (spelling == "TRUE" || spelling == "FALSE") return Value(spelling == "TRUE");
  if (const auto integer = parse_integer(spelling)) return Value(*integer);
  if (const auto real = parse_real(spelling)) return Value(*real);
  const bool quoted = spelling.size() >= 2 && spelling.find_first_of("\"'") == 0 && spelling.back() == spelling.front();
  return Value(unescape(quoted ? spelling.substr(1, spelling.size() - 2) : spelling));
}

}  // namespace fanfold::dml
