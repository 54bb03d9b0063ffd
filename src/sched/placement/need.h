#pragma once

#include "sched/session/session.h"

namespace fanfold::sched {

// Tasks of one job that get room together or not at all: what it lacks of its minimum, or one surplus task.
struct Need {
  // A run of identical tasks.
  struct Group {
    int shape;
    int count;

    auto operator<=>(const Group&) const = default;
  };

  Need(Session& session, std::vector<int> some_tasks, bool is_core);

  [[nodiscard]] bool is_mixed() const { return groups.size() > 1; }

  int job;
  bool core;
  std::vector<int> tasks;     // by group
  std::vector<Group> groups;  // the one that the cluster has room for fewest of comes first
  Amounts total;
};

// Those that are pending, or will be once they have stopped.
[[nodiscard]] std::vector<int> unplaced_tasks(const Session& session, int job);

// Ways for a job that is not pipelined to reach its minimum: with its first tasks, and where its tasks differ and it
// has some to spare, a few others. There is none if the job is invalid.
[[nodiscard]] std::vector<Need> minimums(Session& session, int job);

// Whether it would fit its queue's limit, and the nodes, if nothing else ran.
[[nodiscard]] bool fits_limit(const Session& session, const Need& need);
[[nodiscard]] bool fits_empty_nodes(const Session& session, const Need& need);
// The minimums that fit both. The reference lasts until one of the job's tasks moves.
[[nodiscard]] const std::vector<Need>& feasible_minimums(Session& session, int job);

}  // namespace fanfold::sched
