#pragma once

#include "base/progress.h"
#include "jobs/apply/call.h"
#include "jobs/apply/input.h"
#include "jobs/apply/results.h"
#include "runtime/executable.h"

namespace fanfold::jobs {

// Groups each partition while it is in cache and runs the function on its groups, the largest first so that no thread
// is left alone with one at the end. A strict job throws the first failure.
Results fold_groups(const runtime::Executable& executable, const Call& call, const PartitionedInput& input,
                    const ApplyOptions& options, Progress& progress);

}  // namespace fanfold::jobs
