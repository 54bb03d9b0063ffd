#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <vector>

#include "jobs/apply/call.h"
#include "jobs/apply/result_columns.h"
#include "jobs/apply/tally.h"
#include "table/scan/source.h"

namespace fanfold::jobs {

enum class Shape : std::uint8_t { lists, wide, per_row, long_rows };

// The columns that follow `leading` ones in the output: the keys, or for per_row the input's. Throws InputError if two
// have the same name; given an empty tally, that checks the names which do not depend on the results.
std::vector<ResultColumn> columns_of_shape(Shape shape, const arrow::FieldVector& leading, const Call& call,
                                           const std::optional<TimeAxis>& time, const Tally& tally,
                                           const table::Warn& warn);

}  // namespace fanfold::jobs
