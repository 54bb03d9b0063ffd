#include "table/csv/column_type.h"

#include <arrow/type.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/printable.h"
#include "table/csv/date_cells.h"
#include "table/csv/number_cells.h"

namespace fanfold::table::csv {
namespace {

using enum CellKind;

template <class... Kinds>
constexpr unsigned set_of(Kinds... kinds) {
  return ((1U << static_cast<unsigned>(kinds)) | ...);
}

constexpr unsigned kNulls = set_of(null, null_unless_text);
constexpr unsigned kUndecided = set_of(point_or_thousands, comma_or_thousands);
constexpr unsigned kNumbers = set_of(integer, long_integer, padded_integer, inexact_number, real) | kUndecided;
constexpr unsigned kDates = set_of(date, local_time, zoned_time);

bool is_within(unsigned kinds, unsigned allowed) { return (kinds & ~(allowed | kNulls)) == 0; }

// The spellings that bear on the column.
Spellings family_of(const ColumnProfile& profile) {
  if (is_within(profile.kinds, kNumbers)) return kDecimalMarks;
  return is_within(profile.kinds, kDates) ? kDateOrders : 0;
}

Spellings if_single(unsigned spellings) { return std::has_single_bit(spellings) ? spellings : 0; }

// Among amounts with decimal commas, 1.100.200.100 is one more amount.
bool holds_addresses(const ColumnProfile& profile) { return profile.dotted_quad && !profile.decimal_comma; }

// What would make a cell readable, if it looks like a number or a date.
std::string_view remedy_for(std::string_view cell, const CsvOptions& options) {
  const auto count = [&](char letter) { return std::ranges::count(cell, letter); };
  if (options.decimal_mark != 0 && (parse_grouped_real(cell, '.') || parse_grouped_real(cell, ','))) {
    return options.decimal_mark == ',' ? ", which does not fit --decimal-comma"
                                       : ", which does not fit --decimal-point";
  }
  if (std::ranges::none_of(cell, is_digit) || cell.starts_with('#')) {
    return cell.size() <= 8 ? "; pass it to --null if it marks a missing value" : "";
  }
  if (const auto written = WrittenDate::parse(cell)) {
    if (written->orders != 0 && options.date_order != DateOrder::detect) return ", which does not fit --date-order";
    return written->days(kYearFirst) ? "; pass --date-order ymd if the year comes first" : "; there is no such date";
  }
  if (count('/') == 2 || count('-') == 2 || count(':') > 0) {
    return "; dates and times must be spelled like 2024-12-31, 31/12/2024 23:59 or Dec 31, 2024";
  }
  return "; numbers must be like -1234.5 or -1.234,5, with no units, brackets or other signs";
}

class Inferrer {
 public:
  Inferrer(const ColumnProfile& profile, const Source::Column& column, const ColumnSetting& setting,
           std::vector<std::string>& warnings)
      : profile_(profile),
        column_(column),
        setting_(setting),
        warnings_(warnings),
        numeric_(column.reading == Reading::numeric) {}

  ColumnType infer() {
    if (std::ranges::count(setting_.options.text_columns, column_.name) > 0) return as_text("--text names it");
    if (is_within(profile_.kinds, 0)) {
      inference_.null_words = !numeric_ && profile_.has(null_unless_text);
      return as(arrow::null());
    }
    if (is_within(profile_.kinds, set_of(boolean))) return as(arrow::boolean());
    const Spellings family = family_of(profile_);
    if (family == 0) return as_text(evidence_of_mixture());
    if (!numeric_ && profile_.code_length != ColumnProfile::kNotCodes) return as_text(evidence_of_mixture());
    if (!numeric_ && holds_addresses(profile_)) return as_text(holds(profile_.dotted_quad));
    if (!numeric_ && profile_.rounded)
      return as_text(holds(profile_.rounded) + ", which has more digits than a double keeps");

    const unsigned fits = profile_.fits & family & allowed_spellings(setting_.options);
    if (fits == 0) return as_text(evidence_of_misfits(family));
    inference_.shown = spelling_shown(profile_);
    inference_.spelling =
        profile_.ambiguous && !std::has_single_bit(fits) ? settle(fits) : 1U << std::countr_zero(fits);
    if (inference_.spelling == 0) return as_ambiguous(fits);
    return family == kDecimalMarks ? as_numbers() : as_dates();
  }

 private:
  [[nodiscard]] ColumnType as(TypePointer type, std::string evidence = "") const {
    return {arrow::field(column_.name, std::move(type)), inference_, std::move(evidence)};
  }
  [[nodiscard]] ColumnType as_text(std::string evidence) const { return as(arrow::utf8(), std::move(evidence)); }

  [[nodiscard]] std::string holds(const Sample& sample) const {
    return fanfold::text("{} holds `{}`", setting_.place(sample.line), printable(sample.cell));
  }

  // 0 if nothing does.
  Spellings settle(unsigned fits) {
    // A comma cannot be both the delimiter and the usual decimal mark, whatever some quoted column holds.
    const bool points_only = fits == kDecimalMarks && !profile_.has(comma_or_thousands);
    if (points_only && setting_.delimiter == ',') return by_decimal_points();
    if (!column_.shown_elsewhere) return 0;
    const Spellings in_file = if_single(setting_.shown_in_file & fits);
    const Spellings elsewhere = if_single(*column_.shown_elsewhere & fits);
    if (fits == kDecimalMarks && in_file != 0 && elsewhere == 0) return by_other_columns(in_file);
    if ((in_file | elsewhere) != 0) return if_single(in_file | elsewhere);
    if (((setting_.shown_in_file | *column_.shown_elsewhere) & fits) != 0) return 0;
    if (points_only && setting_.delimiter != ';') return by_decimal_points();
    if ((fits & kDayFirst) == 0 || !profile_.all_dates_are_dotted) return 0;
    warnings_.push_back(
        fanfold::text("the dotted dates in column `{}` are read day first ({}); --date-order settles it", column_.name,
                      holds(profile_.ambiguous)));
    return kDayFirst;
  }

  // Another column may only look like numbers, as a list such as 1,2 does, and a wrong mark is a factor of 1000.
  Spellings by_other_columns(Spellings shown) {
    const bool commas = shown == kDecimalComma;
    const char usual_delimiter = commas ? ';' : ',';
    if (commas && profile_.has(point_or_thousands)) {
      if (setting_.delimiter != ';' || setting_.column_with_commas.empty()) return 0;
    } else if (setting_.delimiter == usual_delimiter || !profile_.has(comma_or_thousands)) {
      return shown;
    }
    const std::string_view decider = commas ? setting_.column_with_commas : setting_.column_with_points;
    if (decider.empty()) return 0;
    warnings_.push_back(fanfold::text(
        "column `{}` is read with a decimal {} because column `{}` is ({}); --decimal-comma or --decimal-point settles "
        "it",
        column_.name, commas ? "comma" : "point", decider,
        holds(profile_.first(commas && profile_.has(point_or_thousands) ? point_or_thousands : comma_or_thousands))));
    return shown;
  }

  Spellings by_decimal_points() {
    // Three decimals throughout are ordinary. Beside whole numbers, they are not.
    if (profile_.has(integer)) {
      warnings_.push_back(
          fanfold::text("the points in column `{}` are read as decimal points, though all could separate thousands "
                        "({}); --decimal-point or --decimal-comma settles it",
                        column_.name, holds(profile_.ambiguous)));
    }
    return kDecimalPoint;
  }

  ColumnType as_ambiguous(unsigned fits) {
    if (!column_.shown_elsewhere) {
      inference_.unsettled = true;
      return as(arrow::null());
    }
    std::string_view choice =
        "a fraction or thousands; pass --decimal-comma or --decimal-point to say which is the decimal mark";
    if (fits != kDecimalMarks) {
      choice = (fits & kYearFirst) == 0 ? "day first or month first; pass --date-order dmy or --date-order mdy"
                                        : "a date with its year first or last; pass --date-order ymd, dmy or mdy";
    }
    const std::string doubt = fanfold::text("{}, which could be {}", holds(profile_.ambiguous), choice);
    if (numeric_) fail<InputError>("column `{}` is ambiguous: {}", column_.name, doubt);
    warnings_.push_back(fanfold::text("column `{}` is kept as text: {}", column_.name, doubt));
    inference_.unsettled = true;
    return as_text(doubt);
  }

  ColumnType as_numbers() {
    const CellKind fraction = inference_.spelling == kDecimalPoint ? point_or_thousands : comma_or_thousands;
    const unsigned kinds = (profile_.kinds & ~kUndecided) | set_of(profile_.has(fraction) ? real : integer);
    inference_.beyond_doubles = !numeric_ && profile_.has(long_integer);
    const bool are_integers = is_within(kinds, set_of(integer, long_integer));
    const bool are_reals = is_within(kinds, set_of(integer, real));
    if (!numeric_ && (are_integers || are_reals)) warn_of_lost_marks();
    if (are_integers) return as(arrow::int64());
    if (are_reals) return as(arrow::float64(), numeric_ || !profile_.respelled ? "" : holds(profile_.respelled));
    if (!numeric_) return as_text(evidence_of_mixture());
    return as(is_within(kinds, set_of(integer, long_integer, padded_integer)) ? arrow::int64() : arrow::float64());
  }

  // Codes and lists can look like such numbers, and would not be written back as they were.
  void warn_of_lost_marks() {
    if (setting_.options.decimal_mark != 0) return;
    const bool commas = inference_.spelling == kDecimalComma;
    const auto warn = [&](std::string_view marks, const Sample& certain, CellKind settled) {
      const Sample& sample = certain ? certain : profile_.first(settled);
      if (!sample) return false;
      warnings_.push_back(fanfold::text("column `{}` is read as numbers with {} ({}); --text keeps it as it is written",
                                        column_.name, marks, holds(sample)));
      return true;
    };
    if (warn("thousands separators", profile_.grouped ? profile_.grouped : profile_.dotted_quad,
             commas ? point_or_thousands : comma_or_thousands))
      return;
    if (commas && setting_.delimiter != ';') warn("decimal commas", profile_.decimal_comma, comma_or_thousands);
  }

  ColumnType as_dates() {
    if (profile_.short_year && setting_.options.date_order == DateOrder::detect) {
      warnings_.push_back(fanfold::text(
          "column `{}` is read as dates from 1969 to 2068 with the year {} ({}); --date-order or --text settles it",
          column_.name, inference_.spelling == kYearFirst ? "first" : "last", holds(profile_.short_year)));
    }
    const auto unit = profile_.has_nanoseconds ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
    if (is_within(profile_.kinds, set_of(date))) return as(arrow::date32());
    if (!profile_.has(zoned_time)) return as(arrow::timestamp(unit));
    if (is_within(profile_.kinds, set_of(zoned_time))) return as(arrow::timestamp(unit, "UTC"));
    fail<InputError>(
        "column `{}` mixes times with and without an offset from UTC: {}, and {}; --text reads it as it is",
        column_.name, holds(profile_.first(zoned_time)), holds(profile_.first(profile_.has(date) ? date : local_time)));
  }

  [[nodiscard]] std::string evidence_of_mixture() const {
    if (profile_.has(text))
      return holds(profile_.first(text)).append(remedy_for(profile_.first(text).cell, setting_.options));
    std::string evidence;
    for (const Sample& sample : std::span(profile_.first_of_kind).subspan(static_cast<std::size_t>(boolean))) {
      if (sample) evidence += (evidence.empty() ? "" : ", and ") + holds(sample);
    }
    return evidence;
  }

  [[nodiscard]] std::string evidence_of_misfits(Spellings family) const {
    const auto misfit = [&](Spellings spelling) { return holds(profile_.first_misfit[std::countr_zero(spelling)]); };
    if (family == kDecimalMarks)
      return fanfold::text("the decimal mark changes: {}, and {}", misfit(kDecimalComma), misfit(kDecimalPoint));
    return fanfold::text("the order of day and month changes: {}, and {}", misfit(kMonthFirst), misfit(kDayFirst));
  }

  const ColumnProfile& profile_;
  const Source::Column& column_;
  const ColumnSetting& setting_;
  std::vector<std::string>& warnings_;
  bool numeric_;
  Inference inference_;
};

}  // namespace

Spellings spelling_shown(const ColumnProfile& profile) {
  if (profile.code_length != ColumnProfile::kNotCodes || holds_addresses(profile)) return 0;
  return if_single(profile.fits & family_of(profile));
}

ColumnType infer_type(const ColumnProfile& profile, const Source::Column& column, const ColumnSetting& setting,
                      std::vector<std::string>& warnings) {
  return Inferrer(profile, column, setting, warnings).infer();
}

}  // namespace fanfold::table::csv
