#pragma once

#include "trace/report/metrics.h"
#include "trace/report/text_writer.h"

namespace fanfold::trace {

// Chrome's trace JSON, which Perfetto reads.
void write_perfetto(const Analysis& analysis, Sink sink);

}  // namespace fanfold::trace
