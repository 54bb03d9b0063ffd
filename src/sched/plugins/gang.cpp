#include "sched/plugins/gang.h"

#include <utility>

namespace fanfold::sched::gang {
namespace {

std::optional<std::vector<int>> fill(const Session& session, std::int64_t gap, std::vector<int> role_gaps,
                                     std::span<const int> candidates) {
  std::int64_t of_roles = 0;
  for (const int role_gap : role_gaps) of_roles += std::max(role_gap, 0);
  std::int64_t of_any = std::max<std::int64_t>(gap - of_roles, 0);

  std::vector<int> chosen;
  chosen.reserve(std::min<std::size_t>(of_roles + of_any, candidates.size()));
  for (const int task : candidates) {
    const int role = session.tasks[task].role;
    if (!role_gaps.empty() && role_gaps[role] > 0) {
      --role_gaps[role];
      --of_roles;
    } else if (of_any > 0) {
      --of_any;
    } else {
      continue;
    }
    chosen.push_back(task);
  }
  if (of_roles + of_any > 0) return std::nullopt;
  return chosen;
}

std::int64_t unfinished_minimum(const JobInfo& job) {
  return std::int64_t{job.spec->min} - job.count(TaskState::succeeded);
}

}  // namespace

bool is_pipelined(const JobInfo& job) {
  return job.placed() >= unfinished_minimum(job) &&
         std::all_of(job.role_gaps.begin(), job.role_gaps.end(), [](int gap) { return gap <= 0; });
}

bool is_stopping(const JobInfo& job) { return job.count(TaskState::releasing) > 0 && !is_pipelined(job); }

bool starts_whole(const Tiers& tiers) { return tiers.heeds(Plugin::gang, Hook::job_ready); }

std::optional<std::vector<int>> complete(const Session& session, int job, std::span<const int> candidates) {
  const JobInfo& info = session.jobs[job];
  return fill(session, unfinished_minimum(info) - info.placed(), info.role_gaps, candidates);
}

std::optional<std::vector<int>> complete_afresh(const Session& session, int job, std::span<const int> candidates) {
  const JobInfo& info = session.jobs[job];
  std::vector<int> role_gaps = info.role_gaps;
  for (int task = info.first_task; task < info.end_task && !role_gaps.empty(); ++task) {
    if (session.tasks[task].is_placed()) ++role_gaps[session.tasks[task].role];
  }
  return fill(session, unfinished_minimum(info), std::move(role_gaps), candidates);
}

void mark_cores(Session& session) {
  for (int job = 0; std::cmp_less(job, session.jobs.size()); ++job) {
    if (!session.jobs[job].was_running) continue;
    const std::vector<int> running = session.tasks_of(job, [](const TaskInfo& task) { return task.is_placed(); });
    // A job that is short of its minimum has nothing to spare.
    const auto core = complete_afresh(session, job, running);
    for (const int task : core ? *core : running) session.tasks[task].core = true;
  }
}

}  // namespace fanfold::sched::gang
