#include "pool/simulate/simulator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <tuple>

#include "base/error.h"
#include "pool/simulate/progress.h"

namespace fanfold::pool::simulate {
namespace {

using sched::TaskState;
using Fate = JobOutcome::Fate;

constexpr Time kEndOfTime = std::numeric_limits<Time>::max() / 2;
// Between one arrival or finish and the next.
constexpr int kMostEvictionsOfTask = 1000;

Time from_seconds(double seconds) { return std::llround(seconds * kSecond); }

void add(Usage& usage, const sched::Resources& amounts, Time span) {
  for (const auto& [name, amount] : amounts) usage[name] += static_cast<double>(amount) * span / kSecond;
}

// What the simulator knows of a job beyond its snapshot.
struct Record {
  volcano::Job* document;
  Progress progress;
  int slot = -1;  // in Snapshot::jobs, from its arrival until its last task has gone
  std::vector<std::string> task_names;
  std::vector<Time> task_starts;
  int running = 0;
  int releasing = 0;
  Time waiting_since = 0;
  std::optional<Time> finish;
  Usage attempt;  // what its evicted tasks have used since it last started from nothing
};

class Simulator {
 public:
  Simulator(volcano::Documents& documents, const sched::Config& config, FunctionRef<void(const Event&)> observe)
      : config_(config), observe_(observe), snapshot_{std::move(documents.nodes), documents.queues, {}} {
    std::ranges::sort(snapshot_.nodes, {}, &sched::Node::name);
    for (volcano::Job& job : documents.jobs) {
      volcano::apply_priority_classes(job, documents.priority_classes);
      volcano::check_queue(job, documents.queues);
      job.job.arrival = from_seconds(job.arrival_seconds);
    }
    std::ranges::sort(documents.jobs, {},
                      [](const volcano::Job& job) { return std::tie(job.job.arrival, job.job.name); });
    for (volcano::Job& job : documents.jobs) {
      const auto duration = job.duration_seconds ? std::optional(from_seconds(*job.duration_seconds)) : std::nullopt;
      records_.push_back({&job, Progress(duration, static_cast<int>(job.job.tasks.size()))});
      outcome_.jobs.push_back(
          {.name = job.job.name, .queue = job.job.queue, .priority = job.job.priority, .arrival = job.job.arrival});
    }
  }

  Outcome run(Policy policy) {
    outcome_.begin = now_ = outcome_.jobs.empty() ? 0 : outcome_.jobs[0].arrival;
    // As in the daemon, a cycle that acts is followed by another at once. With one queue, that one could do nothing.
    for (bool has_acted = false;;) {
      const std::optional<Time> next = has_acted && snapshot_.queues.size() > 1 ? now_ : next_event();
      if (!next && !has_acted) break;
      now_ = next.value_or(now_);
      if (now_ >= kEndOfTime) fail<InputError>("the jobs would take over 100,000 years; check `fanfold/duration`");
      while (!finishes_.empty() && finishes_.begin()->first == now_) finish(finishes_.begin()->second);
      while (!releases_.empty() && std::get<0>(*releases_.begin()) == now_) release_next();
      while (arrived_ < std::ssize(records_) && outcome_.jobs[arrived_].arrival == now_) arrive(arrived_++);
      has_acted = unplaced_ > 0 && carry_out(policy(snapshot_));
    }
    return conclude();
  }

 private:
  sched::Job& job_of(int id) { return snapshot_.jobs[records_[id].slot]; }

  [[nodiscard]] std::optional<Time> next_event() const {
    std::optional<Time> next;
    const auto consider = [&](Time time) { next = std::min(time, next.value_or(time)); };
    if (!finishes_.empty()) consider(finishes_.begin()->first);
    if (!releases_.empty()) consider(std::get<0>(*releases_.begin()));
    if (arrived_ < std::ssize(records_)) consider(outcome_.jobs[arrived_].arrival);
    return next;
  }

  void tell(Event::Kind kind, int id, int task) {
    const std::string& node = snapshot_.nodes[job_of(id).tasks[task].node].name;
    observe_({now_, kind, outcome_.jobs[id].name, records_[id].task_names[task], node});
  }

  void charge(Usage& usage, int id, int task) {
    const sched::Job& job = job_of(id);
    add(usage, job.roles[job.tasks[task].role].request, now_ - records_[id].task_starts[task]);
  }

  void arrive(int id) {
    Record& record = records_[id];
    sched::Job& job = record.document->job;
    if (auto reason = sched::why_never(job, snapshot_, config_)) {
      outcome_.jobs[id].fate = Fate::refused;
      outcome_.jobs[id].reason = std::move(*reason);
      return;
    }
    record.slot = static_cast<int>(ids_.size());
    record.task_names = volcano::task_names(job);
    record.task_starts.resize(job.tasks.size());
    record.waiting_since = now_;
    unplaced_ += std::ssize(job.tasks);
    snapshot_.jobs.push_back(std::move(job));
    ids_.push_back(id);
    recent_evictions_.clear();
  }

  void finish(int id) {
    Record& record = records_[id];
    for (int index = 0; sched::Task& task : job_of(id).tasks) {
      if (task.state == TaskState::running) {
        tell(Event::Kind::finish, id, index);
        charge(outcome_.held, id, index);
      } else if (task.state != TaskState::releasing) {
        --unplaced_;
      }
      if (task.state != TaskState::releasing) task = {task.role, TaskState::succeeded};
      ++index;
    }
    finishes_.erase({now_, id});
    outcome_.jobs[id].fate = Fate::finished;
    outcome_.jobs[id].finish = now_;
    recent_evictions_.clear();
    if (record.releasing == 0) retire(record);
  }

  void retire(Record& record) {
    records_[ids_.back()].slot = record.slot;
    std::swap(snapshot_.jobs[record.slot], snapshot_.jobs.back());
    std::swap(ids_[record.slot], ids_.back());
    snapshot_.jobs.pop_back();
    ids_.pop_back();
    record.task_names = std::vector<std::string>();
  }

  void release_next() {
    const auto [time, id, index] = releases_.extract(releases_.begin()).value();
    charge(outcome_.held, id, index);
    const bool is_over = outcome_.jobs[id].fate == Fate::finished;
    sched::Task& task = job_of(id).tasks[index];
    task = {task.role, is_over ? TaskState::succeeded : TaskState::pending};
    if (!is_over) ++unplaced_;
    if (--records_[id].releasing == 0 && is_over) retire(records_[id]);
  }

  void start(int id, int index, int node) {
    sched::Task& task = job_of(id).tasks[index];
    task = {task.role, TaskState::running, node};
    records_[id].task_starts[index] = now_;
    ++records_[id].running;
    --unplaced_;
    tell(Event::Kind::start, id, index);
  }

  void evict(int id, int index, int for_id) {
    Record& record = records_[id];
    if (++recent_evictions_[{id, index}] > kMostEvictionsOfTask) {
      fail<JobError>("the schedule never settles: `{}` keeps being evicted for `{}`", outcome_.jobs[id].name,
                     outcome_.jobs[for_id].name);
    }
    tell(Event::Kind::evict, id, index);
    charge(record.attempt, id, index);
    sched::Task& task = job_of(id).tasks[index];
    task.state = TaskState::releasing;
    --record.running;
    ++record.releasing;
    releases_.emplace(now_ + record.document->pods[task.role].grace_seconds.value_or(0) * kSecond, id, index);
    ++outcome_.jobs[id].evictions;
    ++outcome_.jobs[id].evicted_for[outcome_.jobs[for_id].name];
  }

  // After the job's number of running tasks has changed.
  void update_progress(int id) {
    Record& record = records_[id];
    JobOutcome& outcome = outcome_.jobs[id];
    if (record.running > 0 && outcome.fate == Fate::waiting) {
      outcome.fate = Fate::running;
      outcome.first_start = outcome.first_start.value_or(now_);
      outcome.waited += now_ - record.waiting_since;
    } else if (record.running == 0) {
      outcome.fate = Fate::waiting;
      ++outcome.stops;
      for (const auto& [name, used] : std::exchange(record.attempt, {})) outcome.lost[name] += used;
      record.waiting_since = now_;
      record.progress.start_again(now_);
    }
    record.progress.set_workers(now_, record.running < job_of(id).min ? 0 : record.running);
    if (record.finish) finishes_.erase({*record.finish, id});
    record.finish = record.progress.finish(kEndOfTime);
    if (record.finish) finishes_.emplace(*record.finish, id);
  }

  // Returns whether any job was admitted, or any task started or evicted.
  bool carry_out(const sched::Decisions& decisions) {
    for (const auto& [id, index] : std::exchange(promised_, {})) {
      if (outcome_.jobs[id].fate == Fate::finished) continue;
      sched::Task& task = job_of(id).tasks[index];
      task = {task.role};
    }
    for (const int slot : decisions.admitted) snapshot_.jobs[slot].admitted = true;

    // Sorted, so that the order of events owes nothing to that of the snapshot.
    std::set<std::tuple<int, int, int>> evictions;
    std::set<std::tuple<int, int, int>> starts;
    for (const sched::Eviction& each : decisions.evictions)
      evictions.emplace(ids_[each.job], each.task, ids_[each.for_job]);
    for (const sched::Placement& each : decisions.starts) starts.emplace(ids_[each.job], each.task, each.node);
    std::set<int> changed;
    for (const auto& [id, index, node] : starts) start(*changed.insert(id).first, index, node);
    for (const auto& [id, index, for_id] : evictions) evict(*changed.insert(id).first, index, for_id);
    for (const int id : changed) update_progress(id);

    for (const sched::Placement& promise : decisions.promises) {
      sched::Task& task = snapshot_.jobs[promise.job].tasks[promise.task];
      task = {task.role, TaskState::pipelined, promise.node};
      promised_.emplace_back(ids_[promise.job], promise.task);
    }
    return !changed.empty() || !decisions.admitted.empty();
  }

  Outcome conclude() {
    for (const int id : ids_) {
      if (outcome_.jobs[id].fate == Fate::waiting) outcome_.jobs[id].waited += now_ - records_[id].waiting_since;
      for (int index = 0; index < std::ssize(job_of(id).tasks); ++index) {
        if (job_of(id).tasks[index].state == TaskState::running) charge(outcome_.held, id, index);
      }
    }
    const sched::Decisions last = sched::schedule(snapshot_, config_);
    for (const sched::Wait& wait : last.waits) outcome_.jobs[ids_[wait.job]].reason = wait.reason;
    outcome_.end = now_;
    outcome_.nodes = std::ssize(snapshot_.nodes);
    for (const sched::Node& node : snapshot_.nodes) {
      if (node.schedulable) add(outcome_.offered, node.capacity, now_ - outcome_.begin);
    }
    return std::move(outcome_);
  }

  const sched::Config& config_;
  FunctionRef<void(const Event&)> observe_;
  sched::Snapshot snapshot_;
  Outcome outcome_;
  // A job's id is its place here and in outcome_.jobs.
  std::vector<Record> records_;
  std::vector<int> ids_;  // by slot
  Time now_ = 0;
  int arrived_ = 0;
  std::int64_t unplaced_ = 0;  // pending and pipelined tasks
  std::set<std::pair<Time, int>> finishes_;
  std::set<std::tuple<Time, int, int>> releases_;
  std::vector<std::pair<int, int>> promised_;
  std::map<std::pair<int, int>, int> recent_evictions_;
};

}  // namespace

Outcome run(volcano::Documents documents, const sched::Config& config, Policy policy,
            FunctionRef<void(const Event&)> observe) {
  if (documents.nodes.empty()) fail<InputError>("there is no Node in the files, so nothing could run");
  return Simulator(documents, config, observe).run(policy);
}

}  // namespace fanfold::pool::simulate
