#include "sched/scheduler.h"

#include "sched/actions/actions.h"
#include "sched/plugins/gang.h"
#include "sched/plugins/proportion.h"
#include "sched/reasons/reasons.h"

namespace fanfold::sched {
namespace {

std::vector<Eviction> evictions_of(const Session& session) {
  std::vector<Eviction> evictions;
  for (const TaskInfo& task : session.tasks) {
    if (task.evicted_for < 0 || task.state != TaskState::releasing) continue;
    const JobInfo& job = session.jobs[task.job];
    const JobInfo& preemptor = session.jobs[task.evicted_for];
    evictions.push_back(
        {job.index, task.index, preemptor.index, job.queue == preemptor.queue ? Action::preempt : Action::reclaim});
  }
  return evictions;
}

void run_cycle(Session& session) {
  gang::mark_cores(session);
  proportion::set_limits(session);
  enqueue(session);
  proportion::set_shares(session);
  keep_promises(session);
  take_turns(session);
  spare_needless_victims(session);
  start_tasks(session);
  session.decisions.evictions = evictions_of(session);
}

}  // namespace

Decisions decide(const Snapshot& snapshot, const Config& config) {
  Session session(snapshot, snapshot.jobs, config);
  run_cycle(session);
  return std::move(session.decisions);
}

Decisions schedule(const Snapshot& snapshot, const Config& config) {
  Session session(snapshot, snapshot.jobs, config);
  run_cycle(session);
  session.decisions.waits = explain_waits(session);
  return std::move(session.decisions);
}

std::optional<std::string> why_never(const Job& job, const Snapshot& snapshot, const Config& config) {
  Job afresh = job;
  for (Task& task : afresh.tasks) {
    if (task.state != TaskState::succeeded && task.state != TaskState::failed) task = {.role = task.role};
  }
  Session session(snapshot, {&afresh, 1}, config);
  proportion::set_limits(session);
  return why_impossible(session, 0);
}

}  // namespace fanfold::sched
