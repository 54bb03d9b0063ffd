#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fanfold/csv_options.h"
#include "table/csv/header.h"
#include "table/scan/bytes.h"

namespace fanfold::table::csv {

// Where a file's records are, found without holding more than a few of them.
struct Layout {
  struct Boundary {
    std::int64_t offset;
    std::int64_t line;
  };

  // `file` is UTF-8. Throws InputError, also for a record longer than `longest_record`.
  static Layout of(const Bytes& file, char likely_delimiter, const CsvOptions& options, std::int64_t longest_record,
                   std::vector<std::string>& warnings);
  // From what write() gave another rank, for a file of `file_bytes`.
  static Layout read(WireReader& reader, std::int64_t file_bytes);
  void write(WireWriter& writer) const;

  char delimiter;
  std::vector<std::string> names;
  std::vector<Boundary> boundaries;  // of the pieces that the rows are cut into; the last is the file's end
  HeaderPrint header;
  std::int64_t header_offset = 0;
};

}  // namespace fanfold::table::csv
