#pragma once

#include "jobs/apply/group_runner.h"
#include "jobs/common/budget.h"
#include "jobs/common/reporter.h"
#include "shuffle/shuffler.h"

namespace fanfold::jobs {

// Groups each partition that is wanted while it is in cache, and runs the function on its groups. As many partitions
// are open at once as fit the budget. It returns early if the job is cancelled.
void fold_groups(FoldJob& job, shuffle::Shuffler& shuffler, const Budget& budget, Results& results, Reporter& reporter);

}  // namespace fanfold::jobs
