#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

// How large rows are once dictionaries and runs are decoded. The arrays' buffers must be of the right lengths, but the
// offsets and indices in them need not have been checked.
namespace fanfold::table {

std::int64_t decoded_size(const arrow::ArrayVector& columns, std::int64_t first, std::int64_t rows);

// What even a null of the type takes.
std::int64_t least_size(const arrow::DataType& type);

// How many rows from `first` on make a batch, if each is to grow by `extra_bytes`: at least one, if there is one.
std::int64_t rows_of_batch(const arrow::ArrayVector& columns, std::int64_t first, std::int64_t extra_bytes = 0);

arrow::ArrayVector slice(arrow::ArrayVector columns, std::int64_t first, std::int64_t rows);

}  // namespace fanfold::table
