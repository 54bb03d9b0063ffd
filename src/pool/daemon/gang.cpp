#include "pool/daemon/gang.h"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/error.h"
#include "pool/client/wording.h"
#include "pool/daemon/environment.h"

namespace fanfold::pool {
namespace {

using How = Nodes::Ended::How;

// fanfold's "done, but some groups failed". Any rank may give it while rank 0 is still publishing the result.
constexpr int kDoneWithFailures = 3;

std::string cause_of(int rank, const Nodes::Ended& ended) {
  if (ended.how == How::exited && !ended.detail.empty()) return text("rank {}: {}", rank, ended.detail);
  if (ended.how == How::exited) return text("rank {} exited with status {}", rank, ended.code);
  if (ended.how == How::signalled) {
    return text("rank {} was killed by signal {} ({})", rank, ended.code, strsignal(ended.code));
  }
  return text("rank {} {}{}{}", rank, ended.how == How::lost ? "was lost" : "could not start",
              ended.detail.empty() ? "" : ": ", ended.detail);
}

bool has_minimum(const Job& job) {
  const auto is_ready = [](const Task& task) { return task.state == TaskState::running || task.is_done(); };
  return std::ranges::count_if(job.tasks, is_ready) >= job.min;
}

void stop_all(Job& job, JobState state, std::string message, std::optional<int> exit_status = std::nullopt) {
  job.state = state;
  job.message = std::move(message);
  job.exit_status = exit_status;
  for (Task& task : job.tasks) {
    if (task.state == TaskState::running) task.state = TaskState::stopping;
    if (task.is_waiting()) task = {.role = task.role, .state = TaskState::stopped};
  }
}

void note_loss(Job& job, int rank, const std::string& cause) {
  Task& task = job.tasks[rank];
  task.state = TaskState::stopped;
  if (job.state == JobState::running && rank >= fixed_ranks(job) && has_minimum(job)) {
    task.state = ++task.losses > job.retries ? TaskState::skipped : TaskState::pending;
  } else if (job.state == JobState::running || job.state == JobState::failing) {
    // A job that is failing may be so only because the other ranks noticed the loss first.
    if (job.losses >= job.retries) return stop_all(job, JobState::failing, cause + "; no retry is left", 1);
    ++job.losses;
    stop_all(job, JobState::requeuing, text("{}; retry {} of {}", cause, job.losses, job.retries));
  }
}

void settle_running(Job& job) {
  const auto failed = std::ranges::find(job.tasks, TaskState::failed, &Task::state);
  if (failed != job.tasks.end() && job.tasks[0].state != TaskState::running) {
    const int status = failed->exit_status.value_or(1);
    return stop_all(job, JobState::failing, cause_of(static_cast<int>(failed - job.tasks.begin()), {.code = status}),
                    status);
  }
  // Nobody is left for a surplus task to join.
  if (job.tasks[0].is_done() && has_minimum(job)) {
    for (Task& task : job.tasks) {
      if (task.is_waiting()) task = {.role = task.role, .state = TaskState::skipped};
    }
  }
  if (std::ranges::any_of(job.tasks, &Task::is_live)) return;
  if (std::ranges::any_of(job.tasks, &Task::is_waiting)) {
    if (std::ranges::none_of(job.tasks, &Task::is_done)) job.state = JobState::pending;
    return;
  }
  std::vector<int> skipped;
  for (int rank = 0; rank < std::ssize(job.tasks); ++rank) {
    if (job.tasks[rank].state == TaskState::skipped) skipped.push_back(rank);
  }
  job.state = JobState::succeeded;
  job.exit_status = 0;
  job.message = skipped.empty() ? "" : text("finished without {}", ranks_text(skipped));
}

void requeue(Job& job) {
  // It may have come to its end by itself before any signal reached it, and then it must not run again.
  const auto has_broken = [](const Task& task) {
    return task.state == TaskState::failed && task.exit_status != kDoneWithFailures;
  };
  const bool is_complete = job.tasks[0].is_done() && has_minimum(job) && std::ranges::none_of(job.tasks, has_broken);
  for (Task& task : job.tasks) {
    if (!is_complete) {
      task = {.role = task.role};
    } else if (!task.is_done()) {
      task.state = TaskState::skipped;
    }
  }
  job.state = is_complete ? JobState::running : JobState::pending;
}

}  // namespace

bool evict(Job& job, std::span<const int> ranks, JobId for_job) {
  for (const int rank : ranks) job.tasks[rank].state = TaskState::stopping;
  const auto is_surplus = [&](int rank) { return rank >= fixed_ranks(job); };
  // Within a job, another of its tasks takes the place.
  if (for_job == job.id || (has_minimum(job) && std::ranges::all_of(ranks, is_surplus))) return false;
  restart(job, text("preempted by job {}", for_job));
  return true;
}

void restart(Job& job, std::string reason) { stop_all(job, JobState::requeuing, std::move(reason)); }

void cancel(Job& job) {
  const bool keeps_message = job.state == JobState::failing || job.state == JobState::cancelling;
  stop_all(job, JobState::cancelling, keeps_message ? job.message : "", 1);
}

void note_end(Job& job, int rank, const Nodes::Ended& ended) {
  Task& task = job.tasks[rank];
  const bool was_stopping = task.state == TaskState::stopping;
  task = {.role = task.role, .node = task.node, .losses = task.losses};
  const bool has_run = ended.how != How::never_started;
  // By a user, or for want of memory. An elastic job can spare it.
  const bool is_killed_surplus =
      ended.how == How::signalled && ended.code == SIGKILL && !was_stopping && rank >= job.min;
  if (ended.how == How::lost || (!has_run && !was_stopping) || is_killed_surplus)
    return note_loss(job, rank, cause_of(rank, ended));

  const int status = ended.how == How::signalled ? 128 + ended.code : ended.code;
  const bool is_done = status == 0 || status == kDoneWithFailures;
  // Told to stop, a task has not succeeded even if it says so, and its failure may be that of a peer that was stopped.
  if (was_stopping && (ended.was_stopped || !has_run || (!is_done && job.state != JobState::failing))) {
    task.state = job.state == JobState::running ? TaskState::pending : TaskState::stopped;
    return;
  }
  task.state = status == 0 ? TaskState::succeeded : TaskState::failed;
  task.exit_status = status;
  if (!is_done && job.state == JobState::running) stop_all(job, JobState::failing, cause_of(rank, ended), status);
}

void settle(Job& job) {
  const bool is_gone = std::ranges::none_of(job.tasks, &Task::is_live);
  if (is_gone && job.state == JobState::requeuing) requeue(job);
  if (job.state == JobState::running) settle_running(job);
  if (is_gone && job.state == JobState::failing) job.state = JobState::failed;
  if (is_gone && job.state == JobState::cancelling) job.state = JobState::cancelled;
  for (Task& task : job.tasks) {
    if (task.state == TaskState::pending) task.node.clear();
  }
}

}  // namespace fanfold::pool
