#include "table/csv/column_profile.h"

#include <algorithm>
#include <bit>

namespace fanfold::table::csv {
namespace {

// Whether a number may rather be a version or a code, which another cell could share its value with.
bool is_respelled(std::string_view cell) {
  const auto exponent = std::ranges::find_if(cell, [](char letter) { return letter == 'e' || letter == 'E'; });
  if (exponent != cell.end()) return cell.find_first_of("+-", exponent - cell.begin()) == std::string_view::npos;
  return cell.size() > 2 && cell.ends_with('0') && cell[cell.size() - 2] != '.' && cell[cell.size() - 2] != ',';
}

std::string start_of(std::string_view cell) {
  constexpr std::size_t kLongest = 60;
  std::size_t size = std::min(cell.size(), kLongest);
  const auto continues_letter = [&](std::size_t at) { return (static_cast<unsigned char>(cell[at]) & 0xc0U) == 0x80; };
  while (size > 0 && size < cell.size() && continues_letter(size)) --size;
  return std::string(cell.substr(0, size));
}

std::size_t common_length(std::size_t left, std::size_t right) {
  return left == 0 || right == 0 || left == right ? std::max(left, right) : ColumnProfile::kNotCodes;
}

void keep_earlier(Sample& kept, const Sample& other) {
  if (other.line < kept.line) kept = other;
}

}  // namespace

void ColumnProfile::add(const Field& field, const CsvOptions& options, LineCounter& lines) {
  if (has(CellKind::text)) return;
  const Cell cell = classify(field, options);
  const auto note = [&](Sample& sample) {
    if (!sample) sample = {lines.line_at(field.raw), start_of(field.raw)};
  };
  if (!has(cell.kind)) note(first_of_kind[static_cast<std::size_t>(cell.kind)]);
  kinds |= 1U << static_cast<unsigned>(cell.kind);
  if (cell.kind < CellKind::boolean) return;

  for (unsigned lost = fits & ~cell.fits; lost != 0; lost &= lost - 1) note(first_misfit[std::countr_zero(lost)]);
  fits &= cell.fits;
  code_length = common_length(code_length, cell.is_like_code ? field.raw.size() : kNotCodes);
  has_nanoseconds |= cell.has_nanoseconds;
  all_dates_are_dotted &= cell.is_dotted_date;
  if (cell.is_ambiguous) note(ambiguous);
  if (cell.has_short_year) note(short_year);
  const bool has_fraction = cell.kind == CellKind::real || cell.kind == CellKind::point_or_thousands;
  if (has_fraction && !respelled && is_respelled(bare(field))) note(respelled);

  const char mark = (cell.fits & kDecimalPoint) != 0 ? '.' : ',';
  if (cell.kind == CellKind::real && checks_digits && !rounded && !double_keeps_digits(bare(field), mark))
    note(rounded);
  if (cell.has_separators) note(mark == ',' && is_dotted_quad(bare(field)) ? dotted_quad : grouped);
  if (mark == ',' && !decimal_comma && field.raw.find(',') != std::string_view::npos) note(decimal_comma);
}

void ColumnProfile::merge(const ColumnProfile& other) {
  kinds |= other.kinds;
  fits &= other.fits;
  has_nanoseconds |= other.has_nanoseconds;
  all_dates_are_dotted &= other.all_dates_are_dotted;
  code_length = common_length(code_length, other.code_length);
  keep_earlier(respelled, other.respelled);
  keep_earlier(rounded, other.rounded);
  keep_earlier(grouped, other.grouped);
  keep_earlier(decimal_comma, other.decimal_comma);
  keep_earlier(dotted_quad, other.dotted_quad);
  keep_earlier(ambiguous, other.ambiguous);
  keep_earlier(short_year, other.short_year);
  for (std::size_t at = 0; at < first_of_kind.size(); ++at) keep_earlier(first_of_kind[at], other.first_of_kind[at]);
  for (std::size_t at = 0; at < first_misfit.size(); ++at) keep_earlier(first_misfit[at], other.first_misfit[at]);
}

}  // namespace fanfold::table::csv
