#include "dml/literals.h"

#include "matrix/number_text.h"

namespace fanfold::dml {
namespace {

constexpr std::string_view kEscapeLetters = "btnfr\"'";
constexpr std::string_view kEscapeMeanings = "\b\t\n\f\r\"'";

// parse_real also reads `Inf` and `nan`, which are strings to SystemDS.
bool may_be_real(std::string_view spelling) {
  const std::string_view magnitude = spelling.substr(spelling.find_first_of("+-") == 0 ? 1 : 0);
  return magnitude.find_first_of("0123456789") != std::string_view::npos || magnitude == "NaN" ||
         magnitude == "Infinity";
}

}  // namespace

bool is_escape(char letter) { return letter == '\\' || kEscapeLetters.find(letter) != std::string_view::npos; }

std::string unescape(std::string_view spelling) {
  std::string value;
  for (std::size_t i = 0; i < spelling.size(); ++i) {
    const bool escapes = spelling[i] == '\\' && i + 1 < spelling.size() &&
                         kEscapeLetters.find(spelling[i + 1]) != std::string_view::npos;
    value += escapes ? kEscapeMeanings[kEscapeLetters.find(spelling[++i])] : spelling[i];
  }
  return value;
}

Value script_argument_value(std::string_view spelling) {
  if (spelling == "TRUE" || spelling == "FALSE") return Value(spelling == "TRUE");
  if (const auto integer = parse_integer(spelling)) return Value(*integer);
  if (const auto real = parse_real(spelling); real && may_be_real(spelling)) return Value(*real);
  const bool quoted = spelling.size() >= 2 && spelling.find_first_of("\"'") == 0 && spelling.back() == spelling.front();
  return Value(unescape(quoted ? spelling.substr(1, spelling.size() - 2) : spelling));
}

}  // namespace fanfold::dml
