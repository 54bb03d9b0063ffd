// usage: scheduling_cycle NODES
// Fills a cluster with ten tasks a node, and times a cycle in which an urgent gang of 8 waits for every five nodes.
// Prints the median seconds of five cycles, the gangs, those of them that got room, and the evictions.

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <random>

#include "sched/scheduler.h"

namespace fanfold::sched {
namespace {

constexpr int kTasksOnNode = 10;
constexpr int kGangSize = 8;
constexpr int kUrgent = 100;

class Generator {
 public:
  Snapshot cluster(int nodes) {
    Snapshot world{.queues = {{"default"}}};
    std::vector<int> places;
    for (int node = 0; node < nodes; ++node) {
      world.nodes.push_back({"node-" + std::to_string(node)});
      places.insert(places.end(), kTasksOnNode, node);
    }
    std::shuffle(places.begin(), places.end(), engine_);
    while (!places.empty()) {
      const int tasks = std::min(one_of({1, 1, 1, 2, 2, 4, 4, 8, 16, 32}), static_cast<int>(places.size()));
      const int min = one_of({tasks, tasks, (tasks + 3) / 4});
      Job& job = add_job(world, one_of({0, 0, 10, 10, 20, 50, 1000}), tasks, min, one_of({1, 2, 4, 8}));
      for (Task& task : job.tasks) {
        task = {0, TaskState::running, places.back()};
        places.pop_back();
        // Each node is exactly as large as what runs on it, so that nothing starts without preempting.
        for (const auto& [name, amount] : job.roles[0].request) world.nodes[task.node].capacity[name] += amount;
      }
      job.admitted = true;
    }
    for (int gang = 0; gang < nodes / 5; ++gang) {
      add_job(world, kUrgent + one_of({0, 1, 2}), kGangSize, kGangSize, one_of({2, 4, 8}));
    }
    return world;
  }

 private:
  int one_of(std::initializer_list<int> choices) { return choices.begin()[engine_() % choices.size()]; }

  Job& add_job(Snapshot& world, int priority, int tasks, int min, std::int64_t cpus) {
    const Resources request = {{kCpu, cpus * 1000}, {kMemory, (cpus * one_of({1, 2, 4})) << 30}};
    return world.jobs.emplace_back(Job{.name = "job-" + std::to_string(world.jobs.size()),
                                       .queue = "default",
                                       .priority = priority,
                                       .arrival = std::ssize(world.jobs),
                                       .min = min,
                                       .roles = {{"worker", request}},
                                       .tasks = std::vector<Task>(tasks)});
  }

  std::mt19937 engine_{1};
};

void measure(int nodes) {
  const Snapshot world = Generator().cluster(nodes);
  Decisions decisions;
  std::array<double, 5> seconds{};
  for (double& each : seconds) {
    const auto began = std::chrono::steady_clock::now();
    decisions = schedule(world, Config::standard());
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  }
  std::sort(seconds.begin(), seconds.end());
  std::vector<int> promised(world.jobs.size());
  for (const Placement& promise : decisions.promises) ++promised[promise.job];
  std::cout << seconds[seconds.size() / 2] << ' ' << nodes / 5 << ' '
            << std::count(promised.begin(), promised.end(), kGangSize) << ' ' << decisions.evictions.size() << '\n';
}

}  // namespace
}  // namespace fanfold::sched

int main(int count, char** words) {
  if (count != 2) {
    std::cerr << "usage: scheduling_cycle NODES\n";
    return 2;
  }
  fanfold::sched::measure(std::stoi(words[1]));
}
