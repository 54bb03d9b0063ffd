#pragma once

#include "pool/store/job.h"

// What the pool tells a task.
namespace fanfold::pool {

// How many of the first ranks the job cannot go on without. fanfold's jobs found their gang with these.
int fixed_ranks(const Job& job);

// The submitter's variables, and the pool's on top of them.
Variables environment_of(const Job& job, int rank, const Nodes::Host& host);

}  // namespace fanfold::pool
