#pragma once

#include <map>
#include <span>

#include "pool/store/job.h"

namespace fanfold::pool {

// Its jobs are in the order of the map. Its nodes begin with the hosts, and go on with any that are gone but whose
// tasks are not yet known to be.
sched::Snapshot snapshot_of(const std::map<JobId, Job>& jobs, std::span<const Nodes::Host> hosts,
                            std::span<const sched::Queue> queues);

// With all its tasks pending.
sched::Job as_scheduled(const Job& job);

}  // namespace fanfold::pool
