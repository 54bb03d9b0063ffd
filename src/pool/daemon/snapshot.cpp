#include "pool/daemon/snapshot.h"

#include <algorithm>

namespace fanfold::pool {
namespace {

sched::TaskState state_of(const Job& job, const Task& task) {
  if (task.state == TaskState::stopping) return sched::TaskState::releasing;
  // Nothing of a gang that is being stopped may start before all of it is gone.
  if (job.state != JobState::pending && job.state != JobState::running) return sched::TaskState::failed;
  if (task.state == TaskState::pending) return sched::TaskState::pending;
  if (task.state == TaskState::promised) return sched::TaskState::pipelined;
  if (task.state == TaskState::running) return sched::TaskState::running;
  return task.is_done() ? sched::TaskState::succeeded : sched::TaskState::failed;
}

}  // namespace

sched::Snapshot snapshot_of(const std::map<JobId, Job>& jobs, std::span<const Nodes::Host> hosts,
                            std::span<const sched::Queue> queues) {
  sched::Snapshot snapshot{.queues = {queues.begin(), queues.end()}};
  std::map<std::string_view, int> numbers;
  for (const Nodes::Host& host : hosts) {
    numbers[host.node.name] = static_cast<int>(snapshot.nodes.size());
    snapshot.nodes.push_back(host.node);
  }
  for (const auto& [id, job] : jobs) {
    if (std::ranges::find(snapshot.queues, job.queue, &sched::Queue::name) == snapshot.queues.end()) {
      snapshot.queues.push_back({.name = job.queue, .open = false});
    }
    sched::Job& shown = snapshot.jobs.emplace_back(as_scheduled(job));
    for (std::size_t rank = 0; rank < job.tasks.size(); ++rank) {
      const Task& task = job.tasks[rank];
      shown.tasks[rank].state = state_of(job, task);
      if (!task.is_live() && task.state != TaskState::promised) continue;
      const auto [node, is_new] = numbers.try_emplace(task.node, static_cast<int>(snapshot.nodes.size()));
      if (is_new) snapshot.nodes.push_back({.name = task.node, .schedulable = false});
      if (task.is_live() || node->second < std::ssize(hosts)) {
        shown.tasks[rank].node = node->second;
      } else {
        shown.tasks[rank].state = sched::TaskState::pending;
      }
    }
  }
  return snapshot;
}

sched::Job as_scheduled(const Job& job) {
  sched::Job shown{.name = std::to_string(job.id),
                   .queue = job.queue,
                   .priority = job.priority,
                   .arrival = job.id,
                   .min = job.min,
                   .admitted = job.is_admitted,
                   .preempts = job.preempts,
                   .critical = job.is_critical};
  for (const RoleSpec& spec : job.roles) shown.roles.push_back(spec.role);
  for (const Task& task : job.tasks) shown.tasks.push_back({.role = task.role});
  return shown;
}

}  // namespace fanfold::pool
