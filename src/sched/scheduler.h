#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sched/config.h"
#include "sched/snapshot.h"

namespace fanfold::sched {

// Jobs, tasks and nodes are numbered as in the snapshot.
struct Placement {
  int job;
  int task;
  int node;
};

struct Eviction {
  int job;
  int task;
  int for_job;
  Action action;  // preempt or reclaim
};

struct Wait {
  int job;
  std::string reason;  // for its user: "needs 4 more CPUs; ..."
};

struct Decisions {
  std::vector<int> admitted;
  // Into room that is free now. A job's first ones reach its minimum.
  std::vector<Placement> starts;
  std::vector<Eviction> evictions;
  // All that hold after this cycle. The caller shows them to the next as pipelined tasks, and makes the others pending.
  std::vector<Placement> promises;
  // One for each job that still has a pending or pipelined task.
  std::vector<Wait> waits;

  std::int64_t preemption_attempts = 0;
  std::optional<std::int64_t> preemption_victims;  // those permitted on the last node examined
};

// One cycle. The same snapshot always gives the same decisions, and nothing is kept between calls.
// Starts can change the order of queues and what they owe, so with several queues the caller repeats a cycle that acts.
[[nodiscard]] Decisions schedule(const Snapshot& snapshot, const Config& config);
// The same without the waits, which take a while to put into words.
[[nodiscard]] Decisions decide(const Snapshot& snapshot, const Config& config);

// Why the job's minimum could not start even if nothing else ran, or nothing if it could. It ignores `snapshot.jobs`.
[[nodiscard]] std::optional<std::string> why_never(const Job& job, const Snapshot& snapshot, const Config& config);

}  // namespace fanfold::sched
