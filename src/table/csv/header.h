#pragma once

#include <string>
#include <vector>

#include "fanfold/csv_options.h"
#include "table/csv/records.h"

namespace fanfold::table::csv {

// How many records the header is judged from.
inline constexpr std::size_t kRecordsSampled = 200;

struct Header {
  std::vector<std::string> names;  // empty for an empty file
  std::size_t body_begin = 0;
};

// The delimiter that makes the best table of a file's first lines. The document's own wins a tie.
char sniff_delimiter(Document start, const CsvOptions& options);

// The header among a file's first lines, below any titles.
Header read_header(const Document& start, const CsvOptions& options, std::vector<std::string>& warnings);

bool is_row_of_totals(const Field& first_field);

// Throws InputError unless the reader's record has a field for each column, and nothing in any further ones.
void check_width(const Document& document, const RecordReader& reader, std::size_t columns);

}  // namespace fanfold::table::csv
