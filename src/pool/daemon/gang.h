#pragma once

#include <span>
#include <string>

#include "pool/store/job.h"

// The life of a gang, as changes to its record. The pool then starts and stops processes to match. After any of these,
// call settle().
namespace fanfold::pool {

// Returns whether the whole gang has to stop, because it cannot do without those ranks.
bool evict(Job& job, std::span<const int> ranks, JobId for_job);

// It uses no retry.
void restart(Job& job, std::string reason);
void cancel(Job& job);

// The rank's processes are all gone.
void note_end(Job& job, int rank, const Nodes::Ended& ended);

// Takes the steps that follow by themselves: a gang that is gone goes back to its queue, or is finished.
void settle(Job& job);

}  // namespace fanfold::pool
