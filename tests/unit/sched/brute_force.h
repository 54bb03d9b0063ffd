#pragma once

#include "world.h"

namespace fanfold::sched {

// A set of tasks, by job and number.
using TaskSet = std::set<std::pair<int, int>>;

// Tries every choice of victims and every placement, for the last job of a cluster with one queue.
class BruteForce {
 public:
  struct Unit {
    int level;  // twice the priority, and one more for a whole gang
    TaskSet tasks;
  };

  explicit BruteForce(const Snapshot& world) : world_(world), newcomer_(world.jobs.back()) {
    for (int j = 0; j < std::ssize(world.jobs); ++j) {
      const Job& job = world.jobs[j];
      if (job.priority >= newcomer_.priority || job.critical || !job.roles[0].preemptable) continue;
      const int level = 2 * static_cast<int>(job.priority);
      TaskSet all;
      for (int t = 0; t < std::ssize(job.tasks); ++t) {
        if (job.tasks[t].state != TaskState::running) continue;
        all.emplace(j, t);
        if (std::ssize(all) + count(job, TaskState::succeeded) > job.min) units.push_back({level, {{j, t}}});
      }
      if (!all.empty() && count(job, TaskState::succeeded) < job.min) units.push_back({level + 1, all});
    }
  }

  // The lowest level that has to be hit: -1 if none, and nothing if no victims would do.
  [[nodiscard]] std::optional<int> lowest_level() const {
    std::optional<int> lowest;
    for (unsigned choice = 0; choice < 1U << units.size(); ++choice) {
      int level = -1;
      TaskSet victims;
      for (std::size_t u = 0; u < units.size(); ++u) {
        if ((choice >> u & 1) == 0) continue;
        level = std::max(level, units[u].level);
        victims.insert(units[u].tasks.begin(), units[u].tasks.end());
      }
      if ((!lowest || level < *lowest) && fits_without(victims)) lowest = level;
    }
    return lowest;
  }

  [[nodiscard]] bool fits_without(const TaskSet& victims) const {
    std::vector<Resources> rooms;
    for (const Node& node : world_.nodes) rooms.push_back(node.capacity);
    std::int64_t queue_cpus = newcomer_.min * newcomer_.roles[0].request.at(kCpu);
    for (int j = 0; j < std::ssize(world_.jobs); ++j) {
      const Job& job = world_.jobs[j];
      for (int t = 0; t < std::ssize(job.tasks); ++t) {
        if (job.tasks[t].state != TaskState::running || victims.contains({j, t})) continue;
        for (const auto& [name, amount] : job.roles[0].request) rooms[job.tasks[t].node][name] -= amount;
        queue_cpus += job.roles[0].request.at(kCpu);
      }
    }
    const Resources& capability = world_.queues[0].capability;
    return (capability.empty() || queue_cpus <= capability.at(kCpu)) && place(newcomer_.min, rooms);
  }

  std::vector<Unit> units;

 private:
  bool place(int tasks, std::vector<Resources>& rooms) const {
    const Role& role = newcomer_.roles[0];
    bool placed = tasks == 0;
    for (std::size_t n = 0; n < rooms.size() && !placed; ++n) {
      const Node& node = world_.nodes[n];
      bool fits = node.schedulable && std::ranges::includes(node.labels, role.node_selector);
      for (const auto& [name, amount] : role.request) fits &= (rooms[n][name] -= amount) >= 0;
      placed = fits && place(tasks - 1, rooms);
      for (const auto& [name, amount] : role.request) rooms[n][name] += amount;
    }
    return placed;
  }

  const Snapshot& world_;
  const Job& newcomer_;
};

}  // namespace fanfold::sched
