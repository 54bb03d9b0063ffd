#pragma once

#include <arrow/type_fwd.h>

#include "base/large_vector.h"

namespace fanfold::table {

// Whether as_doubles takes columns of this type.
bool holds_numbers(const arrow::DataType& type);

// A column's cells as a matrix holds them: booleans as 0 and 1, dates as days and timestamps as seconds since 1970,
// times and durations as seconds, nulls as NaN. The result points into `column` if it can, and else into `scratch`.
const double* as_doubles(const arrow::Array& column, LargeVector<double>& scratch);

}  // namespace fanfold::table
