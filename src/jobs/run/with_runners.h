#pragma once

#include "fanfold/run.h"
#include "jobs/common/elastic.h"

// `fanfold run --job-file`: the root runs the script, and runners the tasks of its outermost parallel loops.
namespace fanfold::jobs {

void run_with_runners(const RunOptions& options);
// The part of a runner in another process. It changes to the root's working folder.
void join_run(const RunnerPlace& place, std::string_view brief);

}  // namespace fanfold::jobs
