#include "pool/daemon/pool.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/error.h"
#include "pool/daemon/environment.h"
#include "pool/daemon/events.h"
#include "pool/daemon/gang.h"
#include "pool/daemon/snapshot.h"

namespace fanfold::pool {

Pool::Pool(Store& store, Nodes& nodes, const JobLogs& logs, Policy policy)
    : store_(store), nodes_(nodes), logs_(logs), policy_(std::move(policy)), counts_(store.counts()) {
  for (const JobState state : {JobState::succeeded, JobState::failed, JobState::cancelled}) {
    counters_.finished[name_of(state)] = 0;
  }
  counters_.evictions = {{"preempt", 0}, {"reclaim", 0}};
  for (Job& job : store_.unfinished()) jobs_.emplace(job.id, std::move(job));
  for (const auto& [id, job] : jobs_) {
    for (int rank = 0; rank < std::ssize(job.tasks); ++rank) {
      if (!job.tasks[rank].is_live()) continue;
      launched_.emplace(job.tasks[rank].launch, Launched{.job = id, .rank = rank});
      nodes_.adopt(launch_of(job, rank));
    }
    carry_out(job);
  }
}

void Pool::take_node_events() {
  for (Nodes::Event& event : nodes_.take_events()) {
    needs_cycle_ = true;
    if (auto* changed = std::get_if<Nodes::HostsChanged>(&event)) {
      hosts_ = std::move(changed->hosts);
      knows_hosts_ = true;
    } else {
      on_end(std::get<Nodes::Ended>(event));
    }
  }
}

Accepted Pool::submit(const Submit& request, const Identity& submitter) {
  constexpr std::size_t kMostJobs = 1000;
  constexpr std::size_t kMostTasks = 100'000;
  if (request.jobs.empty() || request.jobs.size() > kMostJobs) {
    fail<InputError>("one submission holds from 1 to {} jobs", kMostJobs);
  }
  Accepted accepted{.jobs = store_.submitted_with(request.token, submitter.user)};
  if (!accepted.jobs.empty()) return accepted;

  const sched::Snapshot empty = snapshot_of({}, hosts_, policy_.queues);
  std::vector<Job> jobs;
  std::size_t tasks = 0;
  for (const SubmittedJob& submitted : request.jobs) {
    Job& job = jobs.emplace_back(policy_.job_for(request, submitted, submitter, accepted.warnings));
    job.submitted = unix_seconds();
    if (tasks += job.tasks.size(); tasks > kMostTasks) {
      fail<InputError>("one submission holds at most {} ranks", kMostTasks);
    }
    if (const auto reason = sched::why_never(as_scheduled(job), empty, policy_.config)) {
      fail<InputError>("`{}` could never start: {}", job.name, *reason);
    }
  }
  for (Job& job : jobs) {
    const JobId id = job.id = ++counts_.jobs;
    events::kSubmit.point(id);
    ++counters_.submitted;
    accepted.jobs.push_back(id);
    note_change(jobs_[id] = std::move(job));
  }
  needs_cycle_ = true;
  return accepted;
}

void Pool::cancel(JobId id) {
  const auto found = jobs_.find(id);
  if (found == jobs_.end() || found->second.is_finished()) return;
  events::kCancel.point(id);
  pool::cancel(found->second);
  note_change(found->second);
  needs_cycle_ = true;
}

void Pool::step() {
  if (knows_hosts_ && std::exchange(needs_cycle_, false)) cycle();
  if (changed_.empty()) return;

  std::vector<const Job*> changed;
  for (const JobId id : std::exchange(changed_, {})) changed.push_back(&jobs_.at(id));
  {
    const trace::Scope storing(events::kStore);
    store_.save(changed, std::exchange(preemptions_, {}), counts_);
  }
  for (const Job* job : changed) {
    carry_out(*job);
    if (const JobId id = job->id; job->is_finished()) jobs_.erase(id);
  }
  for (const std::int64_t launch : std::exchange(ended_, {})) nodes_.forget(launch);
  events::kLiveTasks.count(std::ssize(launched_));
}

std::string Pool::wait_of(JobId id) const {
  const auto found = waits_.find(id);
  return found == waits_.end() ? "" : found->second;
}

void Pool::on_end(const Nodes::Ended& ended) {
  const auto entry = launched_.extract(ended.launch);
  if (entry.empty()) return;
  const Launched& launched = entry.mapped();
  Job& job = jobs_.at(launched.job);
  Task& task = job.tasks[launched.rank];
  ended_.push_back(ended.launch);
  events::kEnd.point(job.id);
  // A daemon, or its Python child, may have died between storing and starting it. That uses no retry.
  const bool was_cut_off = ended.how == Nodes::Ended::How::never_started && task.state == TaskState::running;
  if (was_cut_off && host_named(task.node) != nullptr && (launched.rank > 0 || job.tasks.size() == 1)) {
    task.launch = ++counts_.launches;
  } else {
    // The other ranks know rank 0 by its launch, so they cannot go on with a new one.
    if (was_cut_off) restart(job, "the pool was interrupted while starting it");
    note_end(job, launched.rank, ended);
  }
  note_change(job);
}

void Pool::note_change(Job& job) {
  changed_.insert(job.id);
  settle(job);
  if (!job.is_finished() || job.finished) return;
  job.finished = unix_seconds();
  job.finish_order = ++counts_.finished;
  ++counters_.finished[name_of(job.state)];
  events::kFinish.point(job.id);
}

void Pool::carry_out(const Job& job) {
  for (int rank = 0; rank < std::ssize(job.tasks); ++rank) {
    const Task& task = job.tasks[rank];
    if (!task.is_live()) continue;
    const auto [launched, is_new] = launched_.try_emplace(task.launch, Launched{.job = job.id, .rank = rank});
    if (is_new) {
      logs_.make_folder(job.id);
      nodes_.start(launch_of(job, rank));
      ++counters_.starts;
    }
    if (task.state == TaskState::stopping && !std::exchange(launched->second.is_told_to_stop, true)) {
      nodes_.stop(task.launch);
    }
  }
}

const Nodes::Host* Pool::host_named(const std::string& name) const {
  const auto found = std::ranges::find_if(hosts_, [&](const Nodes::Host& host) { return host.node.name == name; });
  return found == hosts_.end() ? nullptr : &*found;
}

Launch Pool::launch_of(const Job& job, int rank) const {
  const Task& task = job.tasks[rank];
  const RoleSpec& spec = job.roles[task.role];
  const Nodes::Host* host = host_named(task.node);
  Launch launch{.id = task.launch,
                .node = task.node,
                .identity = job.owner,
                .command = spec.command,
                .environment = environment_of(job, rank, host != nullptr ? *host : Nodes::Host()),
                .folder = spec.folder,
                .log = logs_.file_of(job.id, rank),
                .request = spec.role.request,
                .gpus = task.gpus,
                .grace = spec.grace,
                .root = job.tasks[0].is_done() ? -1 : job.tasks[0].launch};
  for (const auto& [cpu, share] : task.cpus) launch.cpus.push_back(cpu);
  return launch;
}

double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace fanfold::pool
