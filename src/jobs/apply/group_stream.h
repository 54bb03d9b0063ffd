#pragma once

#include <cstddef>
#include <span>

#include "base/function_ref.h"
#include "jobs/apply/group_runner.h"
#include "jobs/common/budget.h"
#include "shuffle/partition_reader.h"

namespace fanfold::jobs {

// Works through a partition that is too large to hold, from a reader that sorts it by key. `run_groups` gets a few
// whole groups at a time. A group that does not fit `budget` by itself fails, with its size, into `results`.
// Returns whether all groups fitted.
bool stream_groups(shuffle::PartitionReader& reader, const Budget& budget, FoldJob& job, ResultBuffer& results,
                   FunctionRef<void(std::span<const shuffle::Run>)> run_groups);

}  // namespace fanfold::jobs
