#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/wire.h"
#include "table/csv/column_profile.h"

namespace fanfold::table::csv {

// What a survey has found in some of a file's rows.
struct RowTally {
  // From what write() gave another rank.
  static RowTally read(WireReader& reader, std::size_t columns);
  void write(WireWriter& writer) const;

  // Takes in that of other rows, in any order.
  void merge(const RowTally& other);
  // For that of a whole file.
  [[nodiscard]] std::vector<std::string> warnings(const std::string& file, bool header_could_be_data) const;

  std::vector<ColumnProfile> profiles;
  std::int64_t empty_records = 0;
  std::int64_t repeated_headers = 0;
  std::int64_t first_repeat = Sample::kNone;  // its line
  std::int64_t last_line = 0;                 // of a record
  bool ends_in_totals = false;
};

}  // namespace fanfold::table::csv
