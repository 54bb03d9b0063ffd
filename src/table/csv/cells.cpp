#include "table/csv/cells.h"

#include <algorithm>
#include <array>

#include "table/csv/date_cells.h"

namespace fanfold::table::csv {
namespace {

using enum CellKind;

constexpr std::array<std::string_view, 7> kNullAnywhere{"NA", "N/A", "NULL", "null", "\\N", "#N/A", "<NA>"};
constexpr std::array<std::string_view, 12> kNullAmongValues{"n/a", "N/a",  "na",   "Na",   "n.a.", "N.A.",
                                                            "#NA", "None", "none", "NONE", "Null", "NaT"};

template <class Words>
bool is_among(std::string_view cell, const Words& words) {
  return std::ranges::find(words, cell) != words.end();
}

bool is_null_among_values(std::string_view cell, const CsvOptions& options) {
  if (cell.empty()) return true;
  if (options.nulls) return is_among(cell, *options.nulls);
  return is_among(cell, kNullAnywhere) || is_among(cell, kNullAmongValues);
}

std::string_view unsigned_part(std::string_view cell) {
  return cell.substr(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
}

// Text if it is no number.
CellKind kind_of_plain(std::string_view cell, char decimal_mark) {
  constexpr std::int64_t kLargestExact = std::int64_t{1} << 53;
  constexpr std::size_t kDigitsAlwaysExact = 15;
  const std::string_view digits = unsigned_part(cell);
  if (digits.empty()) return text;
  const bool zero_padded = digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]);
  if (!std::ranges::all_of(digits, is_digit)) {
    if (!parse_real(cell, decimal_mark == ',')) return text;
    return zero_padded ? inexact_number : real;
  }
  const std::optional<std::int64_t> value = digits.size() <= kDigitsAlwaysExact ? 0 : parse_integer(cell);
  if (!value) return inexact_number;
  if (zero_padded || cell.starts_with('+')) return padded_integer;
  return *value > kLargestExact || *value < -kLargestExact ? long_integer : integer;
}

CellKind kind_of_number(std::string_view cell, char decimal_mark) {
  const CellKind plain = kind_of_plain(cell, decimal_mark);
  return plain != text ? plain : kind_of_plain(without_separators(cell, decimal_mark), decimal_mark);
}

Cell classify_number(std::string_view cell) {
  // The usual ones first. Only a mark before the last three digits could separate thousands.
  if (const CellKind plain = kind_of_plain(cell, '.'); plain != text) {
    if (plain != real && plain != inexact_number) return {plain};
    if (cell.find('.') == std::string_view::npos) return {plain};
    if (cell.size() < 5 || cell[cell.size() - 4] != '.') return {plain, kDecimalPoint | kDateOrders};
  }
  const CellKind with_point = kind_of_number(cell, '.');
  const CellKind with_comma = kind_of_number(cell, ',');
  if (with_point != text && with_comma != text && with_point != with_comma) {
    return {.kind = with_point == real ? point_or_thousands : comma_or_thousands, .is_ambiguous = true};
  }
  const CellKind kind = std::min(with_point, with_comma);
  const auto fits = static_cast<Spellings>((with_point == text ? 0 : kDecimalPoint) |
                                           (with_comma == text ? 0 : kDecimalComma) | kDateOrders);
  return {.kind = kind,
          .fits = fits,
          .is_like_code = kind != real && cell.find_first_of(" .") != std::string_view::npos,
          .has_separators = kind != text && has_separators(cell, with_point == text ? ',' : '.')};
}

Cell classify_date(const WrittenDate& written, const CsvOptions& options) {
  Cell cell{.kind = written.has_offset ? zoned_time : (written.has_time ? local_time : date),
            .has_short_year = written.short_year,
            .is_dotted_date = written.dotted,
            .has_nanoseconds = written.nanoseconds % 1000 != 0};
  if (written.orders == 0) return written.days(kYearFirst) ? cell : Cell{text};
  Spellings orders = written.orders & allowed_spellings(options);
  // 31/12/24 and 31.12.24 are far more common than 24/12/31, but with dashes neither is.
  if (options.date_order == DateOrder::detect && !written.dashed) orders &= kDayFirst | kMonthFirst;
  cell.fits = kDecimalMarks;
  std::optional<std::int32_t> earlier;
  for (const Spellings order : {kDayFirst, kMonthFirst, kYearFirst}) {
    const std::optional<std::int32_t> days = (orders & order) != 0 ? written.days(order) : std::nullopt;
    if (!days) continue;
    cell.fits |= order;
    cell.is_ambiguous = cell.is_ambiguous || (earlier && earlier != days);
    earlier = days;
  }
  return earlier ? cell : Cell{text};
}

}  // namespace

std::optional<bool> parse_boolean(std::string_view cell) {
  if (cell == "true" || cell == "TRUE" || cell == "True") return true;
  if (cell == "false" || cell == "FALSE" || cell == "False") return false;
  return std::nullopt;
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

Cell classify(const Field& field, const CsvOptions& options) {
  if (is_null_text(field, options)) return {null};
  const std::string_view cell = bare(field);
  const bool may_be_null = options.nulls || cell.empty() || !is_digit(cell.back());
  if (may_be_null && is_null_among_values(cell, options)) return {null_unless_text};
  // Trying each spelling of a number on every date would take longer than reading the date.
  const bool has_dash_of_date = cell.size() >= 10 && cell[4] == '-' && cell[7] == '-';
  if (const Cell number = has_dash_of_date ? Cell{text} : classify_number(cell); number.kind != text) {
    return options.decimal_mark == 0 || (number.fits & allowed_spellings(options) & kDecimalMarks) != 0 ? number
                                                                                                        : Cell{text};
  }
  if (const auto written = WrittenDate::parse(cell)) return classify_date(*written, options);
  return {parse_boolean(cell) ? boolean : text};
}

Spellings allowed_spellings(const CsvOptions& options) {
  constexpr std::array<Spellings, 4> kOfDateOrder{kDateOrders, kDayFirst, kMonthFirst, kYearFirst};
  const Spellings marks =
      options.decimal_mark == 0 ? kDecimalMarks : (options.decimal_mark == ',' ? kDecimalComma : kDecimalPoint);
  return marks | kOfDateOrder.at(static_cast<std::size_t>(options.date_order));
}

}  // namespace fanfold::table::csv
