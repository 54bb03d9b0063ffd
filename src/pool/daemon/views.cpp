#include "pool/daemon/views.h"

#include <algorithm>

#include "base/counted.h"
#include "base/error.h"

namespace fanfold::pool {
namespace {

constexpr std::int64_t kPageOfJobs = 200;

void add(sched::Resources& total, const sched::Resources& more) {
  for (const auto& [resource, amount] : more) total[resource] += amount;
}

}  // namespace

template <class Use>
auto Views::with_job(JobId id, Use use) const {
  if (const auto found = pool_.jobs().find(id); found != pool_.jobs().end()) return use(found->second);
  const std::optional<Job> finished = store_.find(id);
  if (!finished) fail<InputError>("the pool has no job {}", id);
  return use(*finished);
}

JobView Views::job(JobId id) const {
  return with_job(id, [&](const Job& job) { return view_of(job); });
}

std::int64_t Views::require_owner(JobId id, const char* deed) const {
  return with_job(id, [&](const Job& job) {
    if (caller_ != 0 && caller_ != job.owner.user) fail<InputError>("only its owner or root may {} job {}", deed, id);
    return std::ssize(job.tasks);
  });
}

Overview Views::overview(const Status& request) const {
  Overview overview{.counters = pool_.counters()};
  add_usage(overview);
  const std::set<JobId> named(request.jobs.begin(), request.jobs.end());
  if (std::ssize(named) > 5 * kPageOfJobs) fail<InputError>("at most {} jobs can be named", 5 * kPageOfJobs);
  for (const JobId id : named) overview.jobs.push_back(job(id));
  if (!named.empty()) return overview;

  if (request.lists_unfinished) {
    for (const auto& [id, job] : pool_.jobs()) overview.jobs.push_back(view_of(job));
  }
  const std::int64_t count = std::clamp<std::int64_t>(request.most_finished, 0, kPageOfJobs);
  for (const Job& job : store_.finished(request.finished_before, count)) {
    overview.jobs.push_back(view_of(job));
    overview.earlier_jobs = job.finish_order - 1;
  }
  return overview;
}

JobView Views::view_of(const Job& job) const {
  JobView view{.id = job.id,
               .name = job.name,
               .user = job.owner.user,
               .queue = job.queue,
               .priority = job.priority,
               .state = name_of(job.state),
               .reason = reason_of(job),
               .min = job.min,
               .attempt = job.attempt,
               .exit_status = job.is_finished() ? job.exit_status : std::nullopt,
               .submitted = job.submitted,
               .started = job.state == JobState::pending ? std::nullopt : job.started,
               .finished = job.finished,
               .preemptions = store_.preemptions_of(job.id)};
  if (caller_ == 0 || caller_ == job.owner.user) view.command = job.roles[job.tasks[0].role].command;
  for (const Task& task : job.tasks) {
    const sched::Role& role = job.roles[task.role].role;
    TaskView& shown = view.tasks.emplace_back(
        TaskView{role.name, name_of(task.state), task.node, role.request, {}, task.gpus, task.exit_status});
    for (const auto& [cpu, share] : task.cpus) shown.cpus.push_back(cpu);
  }
  return view;
}

std::string Views::reason_of(const Job& job) const {
  const std::vector<sched::Queue>& queues = pool_.policy().queues;
  std::string wait;
  if (std::ranges::any_of(job.tasks, &Task::is_waiting)) {
    const bool has_queue = std::ranges::find(queues, job.queue, &sched::Queue::name) != queues.end();
    wait = has_queue ? pool_.wait_of(job.id) : text("the queue `{}` is no longer in the configuration", job.queue);
  } else if (const auto stopping = std::ranges::count(job.tasks, TaskState::stopping, &Task::state); stopping > 0) {
    wait = text("waits for {} to stop", counted(stopping, "rank"));
  }
  return job.message + (job.message.empty() || wait.empty() ? "" : "; ") + wait;
}

void Views::add_usage(Overview& overview) const {
  std::map<std::string, sched::Resources> on_nodes;
  std::map<std::string, QueueView> queues;
  for (const sched::Queue& queue : pool_.policy().queues) queues[queue.name].queue = queue;
  for (const auto& [id, job] : pool_.jobs()) {
    QueueView& queue = queues[job.queue];
    if (queue.queue.name.empty()) queue.queue = {.name = job.queue, .open = false};
    ++queue.jobs[name_of(job.state)];
    for (const Task& task : job.tasks) {
      if (!task.is_live()) continue;
      add(on_nodes[task.node], job.roles[task.role].role.request);
      add(queue.used, job.roles[task.role].role.request);
    }
  }
  for (const Nodes::Host& host : pool_.hosts()) overview.nodes.push_back({host.node, on_nodes[host.node.name]});
  for (auto& [name, queue] : queues) {
    for (const std::string_view state :
         std::span(kJobStateNames).first(static_cast<std::size_t>(JobState::succeeded))) {
      queue.jobs.try_emplace(std::string(state), 0);
    }
    overview.queues.push_back(std::move(queue));
  }
}

}  // namespace fanfold::pool
