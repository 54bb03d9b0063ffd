#include <algorithm>
#include <cmath>

#include "base/counted.h"
#include "base/error.h"
#include "jobs/ensemble/observations.h"
#include "table/csv/cells.h"
#include "table/csv/encoding.h"
#include "table/csv/header.h"

namespace fanfold::jobs {
namespace {

namespace csv = table::csv;

// Removes the first line and its end from `text`.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

std::string_view advice_for(std::string_view cell, csv::CellKind kind) {
  if (kind < csv::CellKind::date && cell.find(',') != std::string_view::npos)
    return "pass --decimal-comma or --decimal-point";
  // As NumPy and Fortran write tables.
  const std::size_t space = cell.find(' ');
  if (space != std::string_view::npos && csv::parse_real(cell.substr(0, space), false))
    return "if single spaces separate the columns, pass --delimiter ' '";
  return "choose the observations with --columns";
}

class Reader {
 public:
  Reader(const csv::Document& document, const EnsembleOptions& options, const table::Warn& warn)
      : document_(document), options_(options), warn_(warn), records_(document, 0, document.content.size()) {}

  Observations read() && {
    if (!records_.next()) fail<InputError>("{} is empty", document_.name);
    const bool has_header = options_.has_header ? *options_.has_header : starts_with_header();
    names_ = has_header ? csv::names_in(records_.fields())
                        : csv::names_in(std::vector<csv::Field>(records_.fields().size()));
    chosen_ = chosen_columns(names_, options_, std::string(document_.name), warn_);
    for (const std::size_t column : chosen_) read_.columns.push_back(names_[column]);

    if (!has_header) {
      add_null_rows(document_.content.substr(0, records_.record_begin()));
      add_record();
    }
    for (bool has_more = true; has_more;) {
      const std::size_t end = records_.record_end();
      has_more = records_.next();
      std::string_view skipped = document_.content.substr(0, has_more ? records_.record_begin() : std::string::npos);
      skipped.remove_prefix(end);
      take_line(skipped);
      add_null_rows(has_more ? skipped : without_blank_end(skipped));
      if (has_more) add_record();
    }
    return std::move(read_);
  }

 private:
  [[nodiscard]] std::string place() const { return document_.place(records_.record_begin()); }

  [[nodiscard]] bool starts_with_header() const {
    bool has_text = false;
    bool has_numbers = false;
    bool counts_up = true;  // as pandas names columns that have no names
    std::int64_t next = 0;
    for (const csv::Field& field : records_.fields()) {
      const csv::CellKind kind = csv::classify(field, options_.csv).kind;
      has_text = has_text || kind == csv::CellKind::text;
      has_numbers = has_numbers || (kind != csv::CellKind::text && kind >= csv::CellKind::boolean);
      if (!field.raw.empty()) counts_up = counts_up && csv::parse_integer(field.raw) == next++;
    }
    if (has_text && has_numbers)
      warn_(place() + " is taken for the header; if it is the first cycle, pass --no-header");
    if (!has_text && counts_up) warn_(place() + " is taken for the first cycle; if it is a header, pass --header");
    return has_text;
  }

  [[nodiscard]] std::string_view without_blank_end(std::string_view lines) const {
    const std::string_view kept = lines.substr(0, lines.find_last_not_of(" \r\n") + 1);
    if (names_.size() == 1 && csv::count_line_ends(lines.substr(kept.size())) > (kept.empty() ? 0 : 1))
      warn_(text("the blank lines that end {} are not taken for cycles; write NA for a null there", document_.name));
    return kept;
  }

  // `lines` have nothing in any field. A blank one is a row only if rows have one field.
  void add_null_rows(std::string_view lines) {
    while (!lines.empty()) {
      const bool has_fields = take_line(lines).find(document_.delimiter) != std::string_view::npos;
      if (has_fields || names_.size() == 1) read_.cells.resize(read_.cells.size() + chosen_.size(), NAN);
    }
  }

  void add_record() {
    const std::span<const csv::Field> fields = records_.fields();
    if (fields.size() < names_.size() || records_.filled_width() > names_.size())
      fail<InputError>("{} has {}, but the first has {}", place(), counted(std::ssize(fields), "field"), names_.size());
    for (const std::size_t column : chosen_) read_.cells.push_back(value_of(fields[column], names_[column]));
  }

  [[nodiscard]] double value_of(const csv::Field& field, const std::string& column) const {
    const csv::CellKind kind = csv::classify(field, options_.csv).kind;
    if (kind < csv::CellKind::boolean) return NAN;
    const std::string_view cell = csv::bare(field);
    if (const auto truth = csv::parse_boolean(cell)) return *truth ? 1 : 0;
    const char mark = options_.csv.decimal_mark;
    if (const auto value = mark == 0 ? csv::parse_real(cell, false) : csv::parse_grouped_real(cell, mark))
      return *value;
    fail<InputError>("{} holds `{}` in column `{}`, which is not a number; {}", place(), cell.substr(0, 60), column,
                     advice_for(cell, kind));
  }

  const csv::Document& document_;
  const EnsembleOptions& options_;
  const table::Warn& warn_;
  csv::RecordReader records_;
  std::vector<std::string> names_;
  std::vector<std::size_t> chosen_;
  Observations read_;
};

}  // namespace

Observations read_delimited_observations(const table::InputFile& file, table::Spool& spool,
                                         const EnsembleOptions& options, const table::Warn& warn) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::vector<std::string> warnings;
  const table::Bytes bytes = csv::as_utf8(file.bytes, options.csv.encoding, spool, warnings);
  std::ranges::for_each(warnings, warn);
  const auto content = table::ByteReader(bytes).read(0, bytes.size);

  csv::Document document{bytes.name, std::string_view(*content), file.format == table::Format::tsv ? '\t' : ','};
  if (document.content.starts_with(kByteOrderMark)) document.content.remove_prefix(kByteOrderMark.size());
  for (; document.first_line <= options.csv.skip_lines && !document.content.empty(); ++document.first_line)
    take_line(document.content);
  document.delimiter = options.csv.delimiter != 0 ? options.csv.delimiter : csv::sniff_delimiter(document, options.csv);
  return Reader(document, options, warn).read();
}

}  // namespace fanfold::jobs
