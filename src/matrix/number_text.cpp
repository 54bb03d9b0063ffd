#include "matrix/number_text.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/error.h"

namespace fanfold {
namespace {

bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

std::string_view without_plus(std::string_view number) {
  return number.starts_with('+') && !number.starts_with("+-") ? number.substr(1) : number;
}

}  // namespace

void append_real(std::string& out, double value) {
  if (!std::isfinite(value)) {
    if (value < 0) out += '-';
    out += std::isnan(value) ? "NaN" : "Infinity";
    return;
  }
  const bool plain = value == 0 || (std::fabs(value) >= 1e-3 && std::fabs(value) < 1e7);
  std::array<char, 32> buffer{};
  const auto style = plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view all(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, style).ptr);
  const std::string_view digits = all.substr(0, all.find('e'));
  out += digits;
  if (digits.find('.') == std::string_view::npos) out += ".0";
  if (plain) return;
  out += all[digits.size() + 1] == '-' ? "E-" : "E";
  out += all.substr(all.find_first_not_of('0', digits.size() + 2));
}

std::string real_text(double value) {
  std::string out;
  append_real(out, value);
  return out;
}

std::optional<double> parse_real(std::string_view text) {
  text = without_plus(trimmed(text));
  double value = 0;
  const auto [end, status] = fast_float::from_chars(text.begin(), text.end(), value);
  // A number beyond the range of a double has been rounded to zero or infinity.
  if (end != text.end() || (status != std::errc() && status != std::errc::result_out_of_range)) return std::nullopt;
  return value;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text = without_plus(trimmed(text));
  std::int64_t value = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || status != std::errc()) return std::nullopt;
  return value;
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (equal_but_for_case(trimmed(text), "true")) return true;
  if (equal_but_for_case(trimmed(text), "false")) return false;
  return std::nullopt;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view take_word(std::string_view& text) {
  const auto* begin = std::ranges::find_if_not(text, is_blank);
  const auto* end = std::find_if(begin, text.end(), is_blank);
  text = {end, text.end()};
  return {begin, end};
}

bool equal_but_for_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  return fanfold::text("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

}  // namespace fanfold
