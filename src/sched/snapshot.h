#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace fanfold::sched {

// By name, in thousandths of a CPU, in bytes of memory, and in whole GPUs or other things. What is not named is 0.
using Resources = std::map<std::string, std::int64_t, std::less<>>;
inline constexpr const char* kCpu = "cpu";
inline constexpr const char* kMemory = "memory";
inline constexpr const char* kGpu = "nvidia.com/gpu";

using Labels = std::map<std::string, std::string, std::less<>>;

struct Node {
  std::string name;
  Resources capacity;
  Labels labels;
  bool schedulable = true;
};

struct Queue {
  std::string name;
  std::int64_t weight = 1;
  Resources capability;  // here, what is not named has no limit
  Resources guarantee;
  bool reclaimable = true;
  std::int64_t priority = 0;
  bool open = true;
};

// What some of a job's tasks have in common.
struct Role {
  std::string name;
  Resources request;
  Labels node_selector;
  int min = 0;  // of these, among the job's minimum
  std::int64_t priority = 0;
  bool preemptable = true;
};

enum class TaskState : std::uint8_t {
  pending,
  pipelined,  // an earlier cycle has promised it room that is still being vacated
  running,
  releasing,  // told to stop, and still holding its room; it is pending again afterwards
  succeeded,
  failed,
};

struct Task {
  int role = 0;
  TaskState state = TaskState::pending;
  int node = -1;  // in Snapshot::nodes, if it is pipelined, running or releasing
};

struct Job {
  std::string name;
  std::string queue;
  std::int64_t priority = 0;
  std::int64_t arrival = 0;  // lower is older; ties go by name
  int min = 1;               // a job with more tasks than this is elastic, and loses its highest-numbered ones first
  bool admitted = false;
  bool preempts = true;   // false for `preemptionPolicy: Never`
  bool critical = false;  // the conformance plugin protects it
  std::vector<Role> roles;
  std::vector<Task> tasks;
};

// All that a cycle knows. Names are unique within each list, and the order of the lists decides nothing.
struct Snapshot {
  std::vector<Node> nodes;
  std::vector<Queue> queues;
  std::vector<Job> jobs;
};

}  // namespace fanfold::sched
