#include <algorithm>
#include <chrono>

#include "pool/client/random_text.h"
#include "pool/daemon/devices.h"
#include "pool/daemon/events.h"
#include "pool/daemon/gang.h"
#include "pool/daemon/pool.h"
#include "pool/daemon/snapshot.h"

namespace fanfold::pool {

void Pool::cycle() {
  const trace::Scope cycling(events::kCycle);
  const auto began = std::chrono::steady_clock::now();
  const sched::Decisions decisions = sched::schedule(snapshot_of(jobs_, hosts_, policy_.queues), policy_.config);
  std::vector<Job*> order;
  for (auto& [id, job] : jobs_) order.push_back(&job);

  for (const int number : decisions.admitted) {
    order[number]->is_admitted = true;
    changed_.insert(order[number]->id);
    events::kAdmit.point(order[number]->id);
  }
  apply_starts(decisions.starts, order);
  apply_evictions(decisions.evictions, order);
  apply_promises(decisions.promises, order);
  waits_.clear();
  for (const sched::Wait& wait : decisions.waits) waits_[order[wait.job]->id] = wait.reason;
  // What was just decided may make more possible, and changes why others wait.
  needs_cycle_ = !decisions.starts.empty() || !decisions.evictions.empty();

  ++counters_.cycles;
  counters_.cycle_seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  counters_.preemption_attempts += decisions.preemption_attempts;
  counters_.preemption_victims = decisions.preemption_victims.value_or(counters_.preemption_victims);
}

void Pool::apply_starts(std::span<const sched::Placement> starts, Order order) {
  if (starts.empty()) return;
  std::map<std::string, Devices> devices;
  for (const sched::Placement& start : starts) {
    const sched::Node& node = hosts_.at(start.node).node;
    devices.try_emplace(node.name, node.capacity);
  }
  for (const Job* job : order) {
    for (const Task& task : job->tasks) {
      if (!task.is_live()) continue;
      if (const auto found = devices.find(task.node); found != devices.end()) found->second.note_held(task);
    }
  }
  for (const sched::Placement& start : starts) {
    Job& job = *order[start.job];
    Task& task = job.tasks[start.task];
    task.state = TaskState::running;
    task.node = hosts_[start.node].node.name;
    task.launch = ++counts_.launches;
    task.is_late = job.state == JobState::running;
    devices.at(task.node).assign(job.roles[task.role].role.request, task);
    changed_.insert(job.id);
    events::kStart.point(job.id);
  }
  begin_attempts(starts, order);
}

void Pool::begin_attempts(std::span<const sched::Placement> starts, Order order) {
  for (const sched::Placement& start : starts) {
    Job& job = *order[start.job];
    if (job.state != JobState::pending) continue;
    job.state = JobState::running;
    ++job.attempt;
    job.started = unix_seconds();
    job.message.clear();
    job.secret = random_text();
    job.root = host_named(std::ranges::find_if(job.tasks, &Task::is_live)->node)->address;
  }
}

void Pool::apply_evictions(std::span<const sched::Eviction> evictions, Order order) {
  std::map<std::pair<JobId, JobId>, Preemption> grouped;
  for (const sched::Eviction& eviction : evictions) {
    const JobId victim = order[eviction.job]->id;
    const JobId for_job = order[eviction.for_job]->id;
    const char* action = eviction.action == sched::Action::reclaim ? "reclaim" : "preempt";
    const Preemption first{.time = unix_seconds(), .victim = victim, .for_job = for_job, .action = action};
    grouped.try_emplace({victim, for_job}, first).first->second.ranks.push_back(eviction.task);
    ++counters_.evictions[action];
    events::kEvict.point(victim);
    events::kPreemptFor.point(for_job);
  }
  for (auto& [jobs, preemption] : grouped) {
    Job& victim = jobs_.at(preemption.victim);
    std::ranges::sort(preemption.ranks);
    preemption.is_whole = evict(victim, preemption.ranks, preemption.for_job);
    preemptions_.push_back(std::move(preemption));
    note_change(victim);
  }
}

void Pool::apply_promises(std::span<const sched::Placement> promises, Order order) {
  std::map<const Task*, std::string> nodes;
  for (const sched::Placement& promise : promises) {
    if (promise.node < std::ssize(hosts_))
      nodes[&order[promise.job]->tasks[promise.task]] = hosts_[promise.node].node.name;
  }
  for (Job* job : order) {
    for (Task& task : job->tasks) {
      if (!task.is_waiting()) continue;
      const auto promise = nodes.find(&task);
      const std::string node = promise == nodes.end() ? "" : promise->second;
      if (task.node == node) continue;
      task.node = node;
      task.state = node.empty() ? TaskState::pending : TaskState::promised;
      changed_.insert(job->id);
      if (!node.empty()) events::kPromise.point(job->id);
    }
  }
}

}  // namespace fanfold::pool
