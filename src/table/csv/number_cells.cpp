#include "table/csv/number_cells.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

namespace fanfold::table::csv {
namespace {

std::string_view take_digits(std::string_view& rest) {
  const std::string_view digits = rest.substr(0, std::ranges::find_if_not(rest, is_digit) - rest.begin());
  rest.remove_prefix(digits.size());
  return digits;
}

std::string_view separator_at(std::string_view rest, char decimal_mark) {
  constexpr std::array<std::string_view, 8> kSeparators{",", ".", " ", "'", "\u2019", "\u00a0", "\u202f", "\u2009"};
  for (const std::string_view separator : kSeparators) {
    if (rest.starts_with(separator) && separator.front() != decimal_mark) return separator;
  }
  return {};
}

// From the first digit that is not zero to the last, before any exponent.
std::string_view significant_part(std::string_view number) {
  const auto is_exponent = [](char letter) { return letter == 'e' || letter == 'E'; };
  const auto counts = [](char letter) { return letter >= '1' && letter <= '9'; };
  number = {number.begin(), std::ranges::find_if(number, is_exponent)};
  while (!number.empty() && !counts(number.front())) number.remove_prefix(1);
  while (!number.empty() && !counts(number.back())) number.remove_suffix(1);
  return number;
}

}  // namespace

std::optional<std::int64_t> parse_integer(std::string_view cell) {
  if (cell.size() > 1 && cell[0] == '+' && is_digit(cell[1])) cell.remove_prefix(1);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), value);
  return error == std::errc() && end == cell.end() ? std::optional(value) : std::nullopt;
}

std::optional<double> parse_real(std::string_view cell, bool decimal_comma) {
  const fast_float::parse_options options(
      fast_float::chars_format::general | fast_float::chars_format::allow_leading_plus, decimal_comma ? ',' : '.');
  double value = 0;
  const auto result = fast_float::from_chars_advanced(cell.begin(), cell.end(), value, options);
  // Too small a number is as good as zero, but too large a one is more likely a code such as 12E456.
  const bool in_range = result.ec == std::errc() || (result.ec == std::errc::result_out_of_range && value == 0);
  return in_range && result.ptr == cell.end() ? std::optional(value) : std::nullopt;
}

std::string without_separators(std::string_view cell, char decimal_mark) {
  constexpr std::string_view kTypographicMinus = "\u2212";
  const bool typographic = cell.starts_with(kTypographicMinus);
  std::string plain = typographic || cell.starts_with('-') ? "-" : "";
  cell.remove_prefix(typographic ? kTypographicMinus.size() : plain.size());
  const std::string_view first = take_digits(cell);
  const std::string_view separator = separator_at(cell, decimal_mark);
  if (separator.empty()) return typographic ? plain.append(first).append(cell) : "";
  if (first.empty() || first.size() > 3 || first.starts_with('0')) return "";

  plain += first;
  // In India, only the last group has three digits: 12,34,567.
  bool by_threes = true;
  bool by_twos = separator == "," && first.size() <= 2;
  while (cell.starts_with(separator)) {
    cell.remove_prefix(separator.size());
    const std::string_view group = take_digits(cell);
    by_threes = by_threes && group.size() == 3;
    by_twos = by_twos && group.size() == (cell.starts_with(separator) ? 2 : 3);
    plain += group;
  }
  return (by_threes || by_twos) && (cell.empty() || cell.starts_with(decimal_mark)) ? plain.append(cell) : "";
}

std::optional<std::int64_t> parse_grouped_integer(std::string_view cell, char decimal_mark) {
  if (const auto value = parse_integer(cell)) return value;
  return parse_integer(without_separators(cell, decimal_mark));
}

std::optional<double> parse_grouped_real(std::string_view cell, char decimal_mark) {
  if (const auto value = parse_real(cell, decimal_mark == ',')) return value;
  return parse_real(without_separators(cell, decimal_mark), decimal_mark == ',');
}

bool has_separators(std::string_view cell, char decimal_mark) {
  cell = {std::ranges::find_if(cell, is_digit), cell.end()};
  take_digits(cell);
  return !separator_at(cell, decimal_mark).empty();
}

bool is_dotted_quad(std::string_view cell) {
  for (int part = 0; part < 4; ++part) {
    if (part > 0 && !cell.starts_with('.')) return false;
    if (part > 0) cell.remove_prefix(1);
    const std::optional<std::int64_t> value = parse_integer(take_digits(cell));
    if (!value || *value > 255) return false;
  }
  return cell.empty();
}

bool double_keeps_digits(std::string_view cell, char decimal_mark) {
  constexpr int kAlwaysKept = 15;
  if (std::ssize(cell) <= kAlwaysKept) return true;
  const std::string_view written = significant_part(cell);
  const auto digits = std::ranges::count_if(written, is_digit);
  if (digits <= kAlwaysKept) return true;

  const double value = parse_grouped_real(cell, decimal_mark).value_or(0);
  const auto prints_back = [&](auto... precision) {
    std::array<char, 128> printed{};
    const auto [end, error] =
        std::to_chars(printed.begin(), printed.end(), value, std::chars_format::scientific, precision...);
    const auto only_digits = std::views::filter([](char letter) { return is_digit(letter); });
    return error == std::errc() &&
           std::ranges::equal(significant_part({printed.begin(), end}) | only_digits, written | only_digits);
  };
  // At a power of two, the shortest form need not be the nearest of its length.
  return prints_back() || prints_back(static_cast<int>(digits) - 1);
}

}  // namespace fanfold::table::csv
