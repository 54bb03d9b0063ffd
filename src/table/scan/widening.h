#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>

#include "table/scan/source.h"

// How files that store a column differently come to one type.
namespace fanfold::table {

using TypePointer = std::shared_ptr<arrow::DataType>;

// A dictionary's values' type, and any other type itself.
TypePointer without_dictionary(const TypePointer& type);

// A type for the values of both, whichever comes first, or null if there is none. It may be too small for some values
// of 64-bit integers and of timestamps, which `widen` finds out.
TypePointer common_type(const TypePointer& left, const TypePointer& right, Reading reading);

// Throws InputError, starting with `failure`, rather than change a value. Only a numeric reading rounds to a double.
std::shared_ptr<arrow::Array> widen(std::shared_ptr<arrow::Array> column, const TypePointer& type, Reading reading,
                                    std::string_view failure);

}  // namespace fanfold::table
