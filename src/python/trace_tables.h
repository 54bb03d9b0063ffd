#pragma once

#include "python/bindings.h"
#include "python/rows.h"
#include "trace/report/metrics.h"

namespace fanfold::python {

// Process by process, in order of time. Neither needs the GIL.
Rows events_of(const trace::Analysis& analysis);
Rows regions_of(const trace::Analysis& analysis);

// `columns` maps each name to str, int, float or bool, and `records` are dicts with at least those keys.
Rows rows_of_records(const nb::dict& columns, const nb::list& records);

}  // namespace fanfold::python
