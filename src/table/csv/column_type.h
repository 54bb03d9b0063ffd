#pragma once

#include <string>
#include <vector>

#include "table/csv/column_profile.h"
#include "table/scan/source.h"

// From a column's profile to its type.
namespace fanfold::table::csv {

struct ColumnSetting {
  const CsvOptions& options;
  FunctionRef<std::string(std::int64_t line)> place;
  char delimiter;
  Spellings shown_in_file = 0;  // by its other columns
  // The first of them with a decimal comma, and the first with a decimal point or commas between thousands.
  std::string_view column_with_commas;
  std::string_view column_with_points;
};

// The one spelling that all of a column's cells fit, or none.
Spellings spelling_shown(const ColumnProfile& profile);

// Leaves ambiguous cells unsettled until `column` says what other files have shown. If that does not settle them
// either, an exact reading is text with a warning. Throws InputError for such a numeric one, and for times of which
// only some have an offset.
ColumnType infer_type(const ColumnProfile& profile, const Source::Column& column, const ColumnSetting& setting,
                      std::vector<std::string>& warnings);

}  // namespace fanfold::table::csv
