#pragma once

#include <arrow/type_fwd.h>

#include <memory>

namespace fanfold::table {

// Whether it is or holds string or binary views. A slice of those refers to the bytes of all rows.
bool has_views(const arrow::DataType& type);

// The same values in buffers that hold nothing else. The type must be decoded.
std::shared_ptr<arrow::Array> own_copy(const std::shared_ptr<arrow::Array>& column);

}  // namespace fanfold::table
