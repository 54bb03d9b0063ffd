#pragma once

#include "trace/report/metrics.h"

namespace fanfold::trace {

// Words the stragglers and the bottleneck, from the rest of the metrics.
void add_findings(Analysis& analysis);

}  // namespace fanfold::trace
