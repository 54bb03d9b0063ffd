#pragma once

#include "sched/session/session.h"

// Dominant resource fairness between jobs.
namespace fanfold::sched::drf {

[[nodiscard]] inline double share(const Session& session, const Amounts& allocated) {
  return allocated.share_of(session.total);
}

// Where the priority plugin has a say, it is final: a veto would shield rigid gangs, and pass the harm up a level.
[[nodiscard]] inline bool chooses_victims(const Tiers& tiers) {
  return tiers.heeds(Plugin::drf, Hook::preemptable) && !tiers.heeds(Plugin::priority, Hook::preemptable);
}

// Whether the task's job would still have as large a share without it as the preemptor is to have.
[[nodiscard]] inline bool permits(const Session& session, double preemptor_share, int task) {
  constexpr double kTolerance = 1e-6;
  const Amounts left = session.jobs[session.tasks[task].job].allocated - session.shape_of(task).request;
  return preemptor_share <= share(session, left) + kTolerance;
}

}  // namespace fanfold::sched::drf
