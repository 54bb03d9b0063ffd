#pragma once

#include <string>
#include <vector>

#include "table/scan/bytes.h"
#include "table/scan/spool.h"

namespace fanfold::table::csv {

// A text file as valid UTF-8, which may start with a byte-order mark. Unless `encoding` names one, UTF-16 and UTF-32
// are known by their marks, UTF-16 also by its NUL bytes, and a file with no UTF-8 in it is taken for Windows-1252,
// with a warning. Throws InputError for anything else.
Bytes as_utf8(const Bytes& file, const std::string& encoding, Spool& spool, std::vector<std::string>& warnings);

}  // namespace fanfold::table::csv
