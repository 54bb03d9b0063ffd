#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <string>

namespace fanfold::table {

// Appends a cell that is not null to `out`.
using CellPrinter = std::function<void(std::int64_t row, std::string& out)>;

// Prints cells so that they read back the same: doubles in their shortest exact form, dates and times in ISO 8601 (in
// UTC if they have a zone), bytes in hexadecimal, and nested values as JSON. `column` must outlive the printer.
CellPrinter cell_printer(const arrow::Array& column);

// Strings, in any of their layouts.
bool is_text(const arrow::DataType& type);

}  // namespace fanfold::table
