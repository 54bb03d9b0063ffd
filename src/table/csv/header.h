#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fanfold/csv_options.h"
#include "table/csv/records.h"

namespace fanfold::table::csv {

struct Header {
  std::vector<std::string> names;  // empty for an empty file
  std::size_t body_begin = 0;
};

// Sets the document's delimiter, whose present value is the one to prefer, and reads the header below any titles.
Header read_header(Document& document, const CsvOptions& options, std::vector<std::string>& warnings);

// Where the last line starts, if its first cell is a word such as "Total".
std::optional<std::size_t> final_row_of_totals(const Document& document, const Header& header);

// Throws InputError unless the reader's record has a field for each column, and nothing in any further ones.
void check_width(const Document& document, const RecordReader& reader, std::size_t columns);

}  // namespace fanfold::table::csv
