#pragma once

#include <optional>

#include "base/function_ref.h"
#include "fanfold/trace_options.h"

namespace fanfold::jobs {

// Runs `job` as a region of that name, and records its trace if the options or the environment ask for one. A process
// that is recording already goes on in the same file. Throws InputError for a setting or folder that cannot be used.
// `rank` replaces the one that the environment gives the file.
void run_traced(const char* name, const TraceOptions& options, FunctionRef<void()> job, std::optional<int> rank = {});

}  // namespace fanfold::jobs
