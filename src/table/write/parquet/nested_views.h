#pragma once

#include <arrow/type_fwd.h>

#include <memory>

namespace fanfold::table {

// The column with the string and binary views within it copied to a plain layout, which Parquet stores alike.
// The library cannot write a view under a struct that may be null.
std::shared_ptr<arrow::Array> without_nested_views(const std::shared_ptr<arrow::Array>& column);

}  // namespace fanfold::table
