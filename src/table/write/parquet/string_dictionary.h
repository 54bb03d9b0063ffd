#pragma once

#include <arrow/type_fwd.h>

#include <memory>

namespace fanfold::table {

// The chunks of a string or binary column as one dictionary array. Given that, the library compares each distinct
// value once a page for its statistics, instead of hashing every value and comparing it three times.
// Null if that would not pay, or the column has another type.
std::shared_ptr<arrow::Array> as_string_dictionary(const arrow::ArrayVector& chunks);

}  // namespace fanfold::table
