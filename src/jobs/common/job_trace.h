#pragma once

#include "base/function_ref.h"
#include "fanfold/trace_options.h"

namespace fanfold::jobs {

// Runs `job` as a region of that name, and records its trace if the options or the environment ask for one. A process
// that is recording already goes on in the same file. Throws InputError for a setting or folder that cannot be used.
void run_traced(const char* name, const TraceOptions& options, FunctionRef<void()> job);

}  // namespace fanfold::jobs
