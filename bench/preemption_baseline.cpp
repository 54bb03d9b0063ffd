// Simulates the YAML files named, with the plain way to preempt in place of fanfold's, and prints the events as
// `fanfold pool simulate --json` does. It is for one queue, jobs of identical tasks, and no grace periods.
//
// Only the choice of victims differs: admission and placement into free room are fanfold's own. For each task of a
// waiting gang, each node offers its tasks, lowest priority first, until that task fits. The node with the lowest and
// then the fewest victims is taken. Nothing is evicted unless the whole minimum fits. A gang that falls below its own
// minimum stops, and its room serves the next tasks.

#include <algorithm>
#include <cstdio>
#include <set>
#include <tuple>

#include "pool/simulate/report.h"

namespace {

namespace sched = fanfold::sched;
namespace pool = fanfold::pool;

struct TaskId {
  int job;
  int task;
};

void add(sched::Resources& room, const sched::Resources& request, int sign) {
  for (const auto& [name, amount] : request) room[name] += sign * amount;
}

bool fits(const sched::Resources& request, const sched::Resources& room) {
  return std::ranges::all_of(request, [&](const auto& asked) {
    const auto left = room.find(asked.first);
    return left != room.end() && left->second >= asked.second;
  });
}

// One gang's attempt to make room, after the starts of the jobs that are not below it.
class Attempt {
 public:
  Attempt(const sched::Snapshot& snapshot, const sched::Decisions& placed, int job)
      : snapshot_(snapshot), job_(job), candidates_(snapshot.nodes.size()), running_(snapshot.jobs.size()) {
    for (const sched::Node& node : snapshot.nodes) free_.push_back(node.capacity);
    decisions_.admitted = placed.admitted;
    for (const auto list : {&sched::Decisions::starts, &sched::Decisions::promises}) {
      for (const sched::Placement& each : placed.*list) {
        if (each.job == job || priority(each.job) < priority(job)) continue;
        (decisions_.*list).push_back(each);
        add(free_[each.node], request(each.job), -1);
      }
    }
    for (int other = 0; other < std::ssize(snapshot.jobs); ++other) {
      for (int index = 0; index < std::ssize(snapshot.jobs[other].tasks); ++index) {
        const sched::Task& task = snapshot.jobs[other].tasks[index];
        if (task.state != sched::TaskState::running) continue;
        add(free_[task.node], request(other), -1);
        ++running_[other];
        if (priority(other) < priority(job)) candidates_[task.node].push_back({other, index});
      }
    }
    // Among equals the newest job goes first, as it has the least to lose.
    for (std::vector<TaskId>& tasks : candidates_) {
      std::ranges::sort(tasks, {}, [&](TaskId id) {
        return std::tuple(priority(id.job), -snapshot.jobs[id.job].arrival, id.job, -id.task);
      });
    }
  }

  std::optional<sched::Decisions> make() {
    for (int task = 0; task < snapshot_.jobs[job_].min; ++task) {
      if (!place(task)) return std::nullopt;
    }
    return decisions_.evictions.empty() ? std::nullopt : std::optional(decisions_);
  }

 private:
  [[nodiscard]] std::int64_t priority(int job) const { return snapshot_.jobs[job].priority; }
  [[nodiscard]] const sched::Resources& request(int job) const { return snapshot_.jobs[job].roles[0].request; }

  bool place(int task) {
    std::set<std::tuple<std::int64_t, std::size_t, int>> offers;
    for (int node = 0; node < std::ssize(free_); ++node) {
      sched::Resources room = free_[node];
      std::size_t taken = 0;
      while (!fits(request(job_), room) && taken < candidates_[node].size())
        add(room, request(candidates_[node][taken++].job), 1);
      if (fits(request(job_), room))
        offers.emplace(taken == 0 ? INT64_MIN : priority(candidates_[node][taken - 1].job), taken, node);
    }
    if (offers.empty()) return false;
    const int node = std::get<2>(*offers.begin());
    while (!fits(request(job_), free_[node])) evict(candidates_[node].front());
    add(free_[node], request(job_), -1);
    decisions_.promises.push_back({job_, task, node});
    return true;
  }

  void evict(TaskId victim) {
    const bool breaks_gang = running_[victim.job] <= snapshot_.jobs[victim.job].min;
    for (int node = 0; node < std::ssize(free_); ++node) {
      std::erase_if(candidates_[node], [&](TaskId id) {
        if (id.job != victim.job || (id.task != victim.task && !breaks_gang)) return false;
        add(free_[node], request(id.job), 1);
        --running_[id.job];
        decisions_.evictions.push_back({id.job, id.task, job_, sched::Action::preempt});
        return true;
      });
    }
  }

  const sched::Snapshot& snapshot_;
  int job_;
  std::vector<sched::Resources> free_;
  std::vector<std::vector<TaskId>> candidates_;  // by node
  std::vector<int> running_;                     // by job
  sched::Decisions decisions_;
};

// Serves one preemptor. Its victims go at once, which causes another cycle.
sched::Decisions cycle(const sched::Snapshot& snapshot, const sched::Config& config) {
  sched::Decisions placed = sched::decide(snapshot, config);
  std::vector<int> waiting;
  std::int64_t lowest_running = INT64_MAX;
  for (int index = 0; index < std::ssize(snapshot.jobs); ++index) {
    const sched::Job& job = snapshot.jobs[index];
    if (std::ranges::count(job.tasks, sched::TaskState::running, &sched::Task::state) > 0) {
      lowest_running = std::min(lowest_running, job.priority);
    } else if (std::ranges::count(placed.starts, index, &sched::Placement::job) == 0) {
      waiting.push_back(index);
    }
  }
  std::erase_if(waiting, [&](int job) { return snapshot.jobs[job].priority <= lowest_running; });
  std::ranges::sort(waiting, {},
                    [&](int job) { return std::pair(-snapshot.jobs[job].priority, snapshot.jobs[job].arrival); });
  for (const int job : waiting) {
    if (auto decisions = Attempt(snapshot, placed, job).make()) return *decisions;
  }
  return placed;
}

}  // namespace

int main(int argc, char** argv) try {
  sched::Config config = sched::Config::standard();
  std::erase(config.actions, sched::Action::preempt);
  std::erase(config.actions, sched::Action::reclaim);
  const std::vector<std::string> paths(argv + 1, argv + argc);
  pool::simulate::run(
      pool::volcano::read_documents(paths, pool::volcano::Purpose::simulate), config,
      [&](const sched::Snapshot& snapshot) { return cycle(snapshot, config); },
      [](const pool::simulate::Event& event) { std::fputs(pool::simulate::json_line(event).c_str(), stdout); });
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
