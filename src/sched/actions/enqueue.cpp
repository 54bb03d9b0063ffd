#include <cmath>
#include <utility>

#include "sched/actions/actions.h"
#include "sched/plugins/gang.h"
#include "sched/reasons/reasons.h"

namespace fanfold::sched {
namespace {

bool has_begun(const Job& job) {
  return std::any_of(job.tasks.begin(), job.tasks.end(),
                     [](const Task& task) { return task.state != TaskState::pending; });
}

// The least that the job's minimum takes, whether or not it has it yet.
Amounts minimum_request(Session& session, int job) {
  Amounts core = session.request_of(session.tasks_of(job, [](const TaskInfo& task) { return task.core; }));
  if (gang::is_pipelined(session.jobs[job])) return core;
  const std::vector<Need>& needs = feasible_minimums(session, job);
  Amounts least = needs[0].total;
  for (const Need& need : needs) least.lower_to(need.total);
  return core + least;
}

// What the minimums of a queue's jobs may add up to: proportion's limit, and overcommit's multiple of the cluster.
Amounts admission_bound(const Session& session, const QueueInfo& queue) {
  const Tiers& tiers = session.tiers;
  Amounts bound = session.amounts_of({}, kUnlimited);
  if (!tiers.runs(Action::enqueue)) return bound;
  if (tiers.heeds(Plugin::proportion, Hook::job_enqueued)) bound = queue.limit;
  if (!tiers.heeds(Plugin::overcommit, Hook::job_enqueued)) return bound;
  for (std::size_t r = 0; r < session.resources.size(); ++r) {
    const double extra = static_cast<double>(session.total[r]) * (tiers.overcommit_factor() - 1);
    bound.set(r, std::min(bound[r], session.total[r] + static_cast<Amount>(std::round(extra))));
  }
  return bound;
}

// Only the senior jobs of its own queue count against a job. Were the others to keep it out, it could not preempt or
// reclaim from them, nor hold room against them.
void admit_jobs(Session& session, const QueueInfo& queue) {
  Amounts left = admission_bound(session, queue);
  const bool is_bounded = left.any_requested([&](std::size_t r) { return left[r] < kUnlimited; });
  for (const int id : queue.jobs) {
    JobInfo& job = session.jobs[id];
    if (!job.obstacle.empty()) continue;
    const Amounts request = is_bounded ? minimum_request(session, id) : Amounts();
    if (!job.admitted && !has_begun(*job.spec) && !request.fits(left)) {
      job.obstacle = why_not_admitted(session, queue, request.beyond(left));
      continue;
    }
    left -= request;
    if (!std::exchange(job.admitted, true)) session.decisions.admitted.push_back(job.index);
  }
}

}  // namespace

void enqueue(Session& session) {
  for (int job = 0; std::cmp_less(job, session.jobs.size()); ++job) {
    session.jobs[job].obstacle = why_impossible(session, job).value_or("");
  }
  for (const QueueInfo& queue : session.queues) {
    const auto is_new = [&](int job) { return !session.jobs[job].admitted; };
    if (std::any_of(queue.jobs.begin(), queue.jobs.end(), is_new)) admit_jobs(session, queue);
  }
}

}  // namespace fanfold::sched
