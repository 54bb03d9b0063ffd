#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "fanfold/csv_options.h"
#include "table/csv/records.h"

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
  date,
  local_time,
  zoned_time,
  text,
};

// An ISO 8601 date, with or without a time of day and an offset from UTC.
struct Instant {
  std::int64_t seconds = 0;  // since 1970, in UTC if there is an offset
  std::int32_t nanoseconds = 0;
  CellKind kind = CellKind::date;
};

// Each takes the whole of `cell` or nothing.
std::optional<bool> parse_boolean(std::string_view cell);
std::optional<std::int64_t> parse_integer(std::string_view cell);
std::optional<double> parse_real(std::string_view cell, bool decimal_comma);
std::optional<Instant> parse_instant(std::string_view cell);

// In a text column, which is wary of taking a word for null.
bool is_null_text(const Field& field, const CsvOptions& options);
// Without the spaces that quotes kept around it.
std::string_view bare(const Field& field);
CellKind classify(const Field& field, const CsvOptions& options);

}  // namespace fanfold::table::csv
