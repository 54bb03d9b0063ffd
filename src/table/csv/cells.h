#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "fanfold/csv_options.h"
#include "table/csv/number_cells.h"
#include "table/csv/records.h"
#include "table/csv/spelling.h"

// What one cell of a CSV file can be read as.
namespace fanfold::table::csv {

enum class CellKind : std::uint8_t {
  null,
  null_unless_text,  // None, or a quoted "NA"
  boolean,
  integer,
  long_integer,    // fits 64 bits, but not a double
  padded_integer,  // 007 or +7
  inexact_number,  // 007.5, or an integer beyond 64 bits
  real,
  point_or_thousands,  // 1.234
  comma_or_thousands,  // 1,234
  date,
  local_time,
  zoned_time,
  text,
};

struct Cell {
  CellKind kind;
  Spellings fits = kAnySpelling;
  bool is_ambiguous = false;    // its value depends on which of them it is read in
  bool is_like_code = false;    // 555 123 456 or 192.168.100.200
  bool has_separators = false;  // of thousands, however it is read
  bool has_short_year = false;
  bool is_dotted_date = false;
  bool has_nanoseconds = false;
};

std::optional<bool> parse_boolean(std::string_view cell);

// In a text column, which is wary of taking a word for null.
bool is_null_text(const Field& field, const CsvOptions& options);
// Without the spaces that quotes kept around it.
std::string_view bare(const Field& field);
// A cell that fits none of the spellings that the options allow is text.
Cell classify(const Field& field, const CsvOptions& options);

// All, unless the options choose.
Spellings allowed_spellings(const CsvOptions& options);

}  // namespace fanfold::table::csv
