#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>

#include "table/scan/source.h"

namespace fanfold::table {

// The column in a type that decoded_type or common_field gave for it. Throws InputError, starting with `failure`,
// rather than change a value. Only a numeric reading rounds to a double.
std::shared_ptr<arrow::Array> widen(const std::shared_ptr<arrow::Array>& column, const TypePointer& type,
                                    Reading reading, std::string_view failure);

}  // namespace fanfold::table
