#pragma once

#include <algorithm>
#include <random>

#include "sched/scheduler.h"

// Clusters for tests, and what a caller does with decisions. None of this shares code with the scheduler.
namespace fanfold::sched {

inline Resources cpus(std::int64_t count) { return {{kCpu, count * 1000}}; }

inline Job job_of(const std::string& name, int priority, int tasks, const Resources& request, int min = 0) {
  return {.name = name,
          .queue = "q0",
          .priority = priority,
          .min = min > 0 ? min : tasks,
          .roles = {{.name = "worker", .request = request}},
          .tasks = std::vector<Task>(tasks)};
}

inline int count(const Job& job, TaskState state) {
  return static_cast<int>(std::ranges::count(job.tasks, state, &Task::state));
}
inline int ready(const Job& job) { return count(job, TaskState::running) + count(job, TaskState::succeeded); }
inline bool is_pipelined(const Job& job) { return ready(job) + count(job, TaskState::pipelined) >= job.min; }

inline void change_all(Job& job, TaskState from, TaskState to) {
  for (Task& task : job.tasks) {
    if (task.state == from) task = {task.role, to, to == TaskState::releasing ? task.node : -1};
  }
}

inline void carry_out(Snapshot& world, const Decisions& decisions) {
  for (Job& job : world.jobs) change_all(job, TaskState::pipelined, TaskState::pending);
  for (const int job : decisions.admitted) world.jobs[job].admitted = true;
  for (const Eviction& each : decisions.evictions) world.jobs[each.job].tasks[each.task].state = TaskState::releasing;
  const auto place = [&](const Placement& each, TaskState state) {
    Task& task = world.jobs[each.job].tasks[each.task];
    task = {task.role, state, each.node};
  };
  for (const Placement& each : decisions.starts) place(each, TaskState::running);
  for (const Placement& each : decisions.promises) place(each, TaskState::pipelined);
}

class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}

  int between(int least, int most) { return least + static_cast<int>(engine_() % (most - least + 1)); }
  bool one_in(int times) { return between(1, times) == 1; }
  template <class Item>
  void shuffle(std::vector<Item>& items) {
    std::shuffle(items.begin(), items.end(), engine_);
  }

  Snapshot cluster(int most_nodes, int queues) {
    Snapshot world;
    for (int n = between(1, most_nodes); n > 0; --n) {
      Resources capacity = {
          {kCpu, between(2, 8) * 1000}, {kMemory, between(4, 12)}, {kGpu, between(0, 2)}, {"seat", 3}};
      world.nodes.push_back({"n" + std::to_string(n), capacity, {{"zone", one_in(2) ? "a" : "b"}}});
    }
    for (int q = 0; q < queues; ++q) {
      world.queues.push_back({.name = "q" + std::to_string(q), .weight = between(1, 3), .reclaimable = !one_in(8)});
      if (one_in(3)) world.queues.back().capability = cpus(between(3, 12));
      if (one_in(8)) world.queues.back().guarantee = cpus(between(1, 2));
    }
    return world;
  }

  Role role() {
    Role made{.request = cpus(between(1, 3))};
    if (one_in(2)) made.request[kMemory] = between(1, 4);
    if (one_in(8)) made.request[kGpu] = 1;
    if (one_in(8)) made.request["seat"] = 1;
    if (one_in(8)) made.node_selector["zone"] = "a";
    made.preemptable = !one_in(20);
    return made;
  }

  Job job(const Snapshot& world, bool may_be_mixed) {
    const int tasks = between(1, 4);
    Job made = job_of("j" + std::to_string(world.jobs.size()), between(0, 3), tasks, {}, between(0, tasks));
    made.queue = world.queues[between(1, static_cast<int>(world.queues.size())) - 1].name;
    made.arrival = std::ssize(world.jobs) / 2;
    made.preempts = !one_in(8);
    made.critical = one_in(20);
    made.roles = {role()};
    if (may_be_mixed && one_in(3)) {
      made.roles.push_back(role());
      made.roles[1].priority = between(-1, 1);
      for (Task& task : made.tasks) task.role = between(0, 1);
    }
    return made;
  }

 private:
  std::mt19937 engine_;
};

}  // namespace fanfold::sched
