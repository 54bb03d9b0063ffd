#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>

namespace fanfold::table {

// "store=3/item=a%2Fb" for row `row` of the key columns, as Hive and Spark escape it. Throws InputError for a folder
// name or a path that is too long, or a text value that would read back as null.
std::string hive_path(const arrow::FieldVector& fields, const arrow::ArrayVector& keys, std::int64_t row);

}  // namespace fanfold::table
