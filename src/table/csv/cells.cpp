#include "table/csv/cells.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

#include "table/time_units.h"

namespace fanfold::table::csv {
namespace {

constexpr std::array<std::string_view, 7> kNullAnywhere{"NA", "N/A", "NULL", "null", "\\N", "#N/A", "<NA>"};
constexpr std::array<std::string_view, 6> kNullAmongValues{"n/a", "na", "None", "none", "Null", "NaT"};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

template <class Words>
bool is_among(std::string_view cell, const Words& words) {
  return std::ranges::find(words, cell) != words.end();
}

bool is_null_among_values(std::string_view cell, const CsvOptions& options) {
  if (cell.empty()) return true;
  if (options.nulls) return is_among(cell, *options.nulls);
  return is_among(cell, kNullAnywhere) || is_among(cell, kNullAmongValues);
}

// Reads a date or time from left to right. After anything unexpected, it is no longer good().
class InstantReader {
 public:
  explicit InstantReader(std::string_view cell) : rest_(cell) {}

  [[nodiscard]] bool good() const { return good_; }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] bool at_digit() const { return !at_end() && is_digit(rest_.front()); }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  void require(bool condition) { good_ = good_ && condition; }

  int number(int digits, int most) {
    int value = 0;
    for (; digits > 0 && at_digit(); --digits, rest_.remove_prefix(1)) value = (10 * value) + (rest_.front() - '0');
    require(digits == 0 && value <= most);
    return value;
  }

 private:
  std::string_view rest_;
  bool good_ = true;
};

std::int64_t read_days(InstantReader& reader) {
  const int year = reader.number(4, 9999);
  const bool dashes = reader.take("-");
  reader.require(dashes || reader.take("/"));
  const unsigned month = reader.number(2, 12);
  reader.require(reader.take(dashes ? "-" : "/"));
  const unsigned day = reader.number(2, 31);
  const std::chrono::year_month_day date{std::chrono::year(year), std::chrono::month(month), std::chrono::day(day)};
  reader.require(date.ok());
  return reader.good() ? std::chrono::sys_days(date).time_since_epoch().count() : 0;
}

void read_time_of_day(InstantReader& reader, Instant& instant) {
  instant.kind = CellKind::local_time;
  instant.seconds += std::int64_t{3600} * reader.number(2, 23);
  reader.require(reader.take(":"));
  instant.seconds += std::int64_t{60} * reader.number(2, 59);
  if (!reader.take(":")) return;
  instant.seconds += reader.number(2, 59);
  if (!reader.take(".")) return;
  reader.require(reader.at_digit());
  for (int worth = 100'000'000; worth > 0 && reader.at_digit(); worth /= 10) {
    instant.nanoseconds += worth * reader.number(1, 9);
  }
}

void read_offset(InstantReader& reader, Instant& instant) {
  instant.kind = CellKind::zoned_time;
  reader.take(" ");
  if (reader.take("Z") || reader.take("UTC")) return;
  const bool east = reader.take("+");
  reader.require(east || reader.take("-"));
  std::int64_t minutes = std::int64_t{60} * reader.number(2, 23);
  if (reader.take(":") || reader.at_digit()) minutes += reader.number(2, 59);
  instant.seconds += (east ? -60 : 60) * minutes;
}

std::optional<CellKind> classify_number(std::string_view cell, bool decimal_comma) {
  constexpr std::int64_t kLargestExact = std::int64_t{1} << 53;
  constexpr std::size_t kDigitsAlwaysExact = 15;
  const std::string_view digits = cell.substr(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
  if (digits.empty()) return std::nullopt;
  const bool zero_padded = digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]);
  if (!std::ranges::all_of(digits, is_digit)) {
    if (!parse_real(cell, decimal_comma)) return std::nullopt;
    return zero_padded ? CellKind::inexact_number : CellKind::real;
  }
  const std::optional<std::int64_t> value = digits.size() <= kDigitsAlwaysExact ? 0 : parse_integer(cell);
  if (!value) return CellKind::inexact_number;
  if (zero_padded || cell.starts_with('+')) return CellKind::padded_integer;
  return *value > kLargestExact || *value < -kLargestExact ? CellKind::long_integer : CellKind::integer;
}

}  // namespace

std::optional<bool> parse_boolean(std::string_view cell) {
  if (cell == "true" || cell == "TRUE" || cell == "True") return true;
  if (cell == "false" || cell == "FALSE" || cell == "False") return false;
  return std::nullopt;
}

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

std::optional<Instant> parse_instant(std::string_view cell) {
  InstantReader reader(cell);
  Instant instant{.seconds = read_days(reader) * kSecondsPerDay};
  if (reader.take("T") || reader.take(" ")) {
    read_time_of_day(reader, instant);
    if (!reader.at_end()) read_offset(reader, instant);
  }
  return reader.good() && reader.at_end() ? std::optional(instant) : std::nullopt;
}

bool is_null_text(const Field& field, const CsvOptions& options) {
  if (field.quoted) return false;
  if (field.raw.empty()) return true;
  if (options.nulls) return is_among(field.raw, *options.nulls);
  return field.raw.size() <= 4 && !is_digit(field.raw.back()) && is_among(field.raw, kNullAnywhere);
}

std::string_view bare(const Field& field) {
  std::string_view cell = field.raw;
  while (field.quoted && cell.starts_with(' ')) cell.remove_prefix(1);
  while (field.quoted && cell.ends_with(' ')) cell.remove_suffix(1);
  return cell;
}

CellKind classify(const Field& field, const CsvOptions& options) {
  if (is_null_text(field, options)) return CellKind::null;
  const std::string_view cell = bare(field);
  const bool may_be_null = options.nulls || cell.empty() || !is_digit(cell.back());
  if (may_be_null && is_null_among_values(cell, options)) return CellKind::null_unless_text;
  if (const auto number = classify_number(cell, options.decimal_comma)) return *number;
  if (const auto instant = parse_instant(cell)) return instant->kind;
  return parse_boolean(cell) ? CellKind::boolean : CellKind::text;
}

}  // namespace fanfold::table::csv
