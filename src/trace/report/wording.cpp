#include "trace/report/wording.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"

namespace fanfold::trace {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; }

// Where the character with this number starts.
std::size_t offset_of(std::string_view utf8, std::size_t character) {
  for (std::size_t at = 0; at < utf8.size(); ++at) {
    if (starts_character(utf8[at]) && character-- == 0) return at;
  }
  return utf8.size();
}

// Takes the first of `units`, each a thousand times the one before, in which the number has three digits.
template <std::size_t kCount>
std::string scaled(double number, const std::array<std::string_view, kCount>& units) {
  std::size_t unit = 0;
  for (; unit + 1 < kCount && std::abs(number) >= 999.5; ++unit) number /= 1000;
  const double size = std::abs(number);
  if (unit == 0) return text("{:.3g}{}", number, units[0]);
  return text("{:.{}f}{}", number, size < 9.995 ? 2 : static_cast<int>(size < 99.95), units[unit]);
}

}  // namespace

std::string duration_text(double seconds) {
  if (seconds == 0) return "0 s";
  return scaled<4>(seconds * 1e9, {" ns", " µs", " ms", " s"});
}

std::string amount_text(double amount) { return scaled<7>(amount, {"", "k", "M", "G", "T", "P", "E"}); }

std::string share_text(double share) { return text("{:.0f}%", share * 100); }

std::string_view state_text(Process::State state) {
  if (state == Process::State::ended) return "ended";
  return state == Process::State::died ? "died" : "running";
}

std::size_t characters_in(std::string_view utf8) { return std::ranges::count_if(utf8, starts_character); }

std::string shortened(std::string_view utf8, std::size_t most) {
  const std::size_t characters = characters_in(utf8);
  if (characters <= most) return std::string(utf8);
  const std::size_t tail = most / 3;
  return text("{}…{}", utf8.substr(0, offset_of(utf8, most - tail - 1)),
              utf8.substr(offset_of(utf8, characters - tail)));
}

std::string in_backquotes(std::string_view name) { return text("`{}`", shortened(name, 60)); }

}  // namespace fanfold::trace
