#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "table/scan/input_file.h"

namespace fanfold::table::csv {

// A text file's contents as valid UTF-8 with no byte-order mark. UTF-16 is known by its mark, and a file with no UTF-8
// in it is taken for Windows-1252, with a warning. Throws InputError for anything else.
std::shared_ptr<arrow::Buffer> contents_as_utf8(const InputFile& file, std::vector<std::string>& warnings);

}  // namespace fanfold::table::csv
