#pragma once

#include "trace/report/metrics.h"

namespace fanfold::trace {

// Words the stragglers and the bottleneck, from the rest of the metrics.
void add_findings(const Trace& trace, Metrics& metrics);

}  // namespace fanfold::trace
