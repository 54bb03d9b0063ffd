#include "table/csv/column_profile.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"

namespace fanfold::table::csv {
namespace {

using enum CellKind;

std::string holds(const Document& document, std::string_view cell) {
  return fanfold::text("{} holds `{:.60}`", document.place(cell.data() - document.content.data()), cell);
}

// What would make a cell readable, if it looks like a number or a date in a spelling that could mean several things.
std::string_view remedy_for(std::string_view cell, const CsvOptions& options) {
  const auto count = [&](char letter) { return std::ranges::count(cell, letter); };
  const bool has_digits = cell.find_first_of("0123456789") != std::string_view::npos;
  if (!options.decimal_comma && count(',') == 1 && parse_real(cell, true)) {
    return "; pass --decimal-comma if that is a decimal comma, and not a thousands separator";
  }
  if (!has_digits || cell.starts_with('#')) {
    return cell.size() <= 8 ? "; pass it to --null if it marks a missing value" : "";
  }
  if (count('/') == 2 || count('-') == 2 || count(' ') == 2 || (count('.') == 2 && cell.find('.') == 2)) {
    return "; dates must be valid and spelled year first, as 2024-12-31";
  }
  return "; numbers must be plain, as -1234.5, with no units or thousands separators";
}

// Whether a number could also be a whole one from where a point separates thousands: 1.200 or 999, but not 0.250.
bool fits_grouped_thousands(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::size_t point = cell.find('.');
  if (point == std::string_view::npos) return cell.size() <= 3;
  return point >= 1 && point <= 3 && cell[0] != '0' && cell.size() == point + 4;
}

// Whether a number may rather be a version or a code, which another cell could share its value with.
bool is_respelled(std::string_view cell) {
  if (const std::size_t exponent = cell.find_first_of("eE"); exponent != std::string_view::npos) {
    return cell.find_first_of("+-", exponent) == std::string_view::npos;
  }
  return cell.size() > 2 && cell.ends_with('0') && cell[cell.size() - 2] != '.';
}

}  // namespace

void ColumnProfile::add(const Field& field, const CsvOptions& options) {
  if (has(text)) return;
  const CellKind kind = classify(field, options);
  if (!has(kind)) first_[static_cast<std::size_t>(kind)] = field.raw;
  if (fits_grouped_thousands_ && (kind == integer || kind == real)) {
    fits_grouped_thousands_ = fits_grouped_thousands(bare(field));
  }
  if (kind == real && respelled_.empty() && is_respelled(bare(field))) respelled_ = field.raw;
  if ((kind == local_time || kind == zoned_time) && field.raw.find('.') != std::string_view::npos) {
    finer_than_microseconds_ |= parse_instant(bare(field)).value_or(Instant{}).nanoseconds % 1000 != 0;
  }
}

void ColumnProfile::merge(const ColumnProfile& later) {
  for (std::size_t kind = 0; kind < kKinds; ++kind) {
    if (first_[kind].data() == nullptr) first_[kind] = later.first_[kind];
  }
  if (respelled_.empty()) respelled_ = later.respelled_;
  finer_than_microseconds_ |= later.finer_than_microseconds_;
  fits_grouped_thousands_ &= later.fits_grouped_thousands_;
}

std::optional<std::string> ColumnProfile::doubt(const std::string& name, const Document& document) const {
  // Three decimals throughout are ordinary. Beside whole numbers, or between semicolons, they are not.
  if (!fits_grouped_thousands_ || !has_only({integer, real}) || first(real).find('.') == std::string_view::npos ||
      !(has(integer) || document.delimiter == ';')) {
    return std::nullopt;
  }
  return fanfold::text("the points in column `{}` are read as decimal points, though all could separate thousands ({})",
                       name, holds(document, first(real)));
}

bool ColumnProfile::has_only(std::initializer_list<CellKind> kinds) const {
  for (auto index = static_cast<std::size_t>(boolean); index < kKinds; ++index) {
    const auto kind = static_cast<CellKind>(index);
    if (has(kind) && std::ranges::find(kinds, kind) == kinds.end()) return false;
  }
  return true;
}

ColumnType ColumnProfile::type(Reading reading, const std::string& name, const Document& document,
                               const CsvOptions& options) const {
  const auto inferred = [](std::shared_ptr<arrow::DataType> type) { return ColumnType{std::move(type), true}; };
  const bool numeric = reading == Reading::numeric;
  const auto unit = finer_than_microseconds_ ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
  if (std::ranges::count(options.text_columns, name) > 0) return {arrow::utf8(), true, "--text names it"};
  if (has_only({})) return inferred(numeric || !has(null_unless_text) ? arrow::null() : arrow::utf8());
  if (has_only({boolean})) return inferred(arrow::boolean());
  if (has_only({integer, long_integer})) return inferred(arrow::int64());
  if (has_only({integer, real}))
    return {arrow::float64(), true, numeric || respelled_.empty() ? "" : holds(document, respelled_)};
  if (numeric && has_only({integer, long_integer, padded_integer})) return inferred(arrow::int64());
  if (numeric && has_only({integer, long_integer, padded_integer, inexact_number, real})) {
    return inferred(arrow::float64());
  }
  if (has_only({date})) return inferred(arrow::date32());
  if (has_only({date, local_time})) return inferred(arrow::timestamp(unit));
  if (has_only({zoned_time})) return inferred(arrow::timestamp(unit, "UTC"));
  if (has_only({date, local_time, zoned_time})) {
    fail<InputError>("column `{}` mixes times with and without an offset from UTC: {}, and {}", name,
                     holds(document, first(zoned_time)), holds(document, first(has(date) ? date : local_time)));
  }
  return {arrow::utf8(), true, evidence_of_text(document, options)};
}

std::string ColumnProfile::evidence_of_text(const Document& document, const CsvOptions& options) const {
  if (has(text)) return holds(document, first(text)).append(remedy_for(first(text), options));
  std::string evidence;
  for (auto kind = static_cast<std::size_t>(boolean); kind < kKinds; ++kind) {
    if (first_[kind].data() != nullptr) evidence += (evidence.empty() ? "" : ", and ") + holds(document, first_[kind]);
  }
  return evidence;
}

}  // namespace fanfold::table::csv
