#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sched/plugins/tiers.h"
#include "sched/scheduler.h"
#include "sched/session/amounts.h"
#include "sched/session/node_index.h"

namespace fanfold::sched {

struct Need;

// What makes tasks interchangeable.
struct Shape {
  Amounts request;
  const Labels* selector;
  double share = 0;         // of the cluster
  std::int64_t slots = -1;  // how many the empty cluster has room for, once that has been counted
};

struct TaskInfo {
  int job;
  int index;  // in its job
  int role;
  int shape;
  TaskState state = TaskState::pending;
  int node = -1;
  bool core = false;  // one of its job's minimum, and not surplus
  int evicted_for = -1;

  [[nodiscard]] bool is_placed() const { return state == TaskState::running || state == TaskState::pipelined; }
};

// What the search for victims reads comes first, in one cache line.
struct alignas(64) JobInfo {
  const Job* spec;
  std::int64_t priority;
  int index;  // in the snapshot
  int queue = 0;
  int first_task = 0;
  int end_task = 0;
  double running_share = 0;  // of the cluster, when the cycle began
  int running_tasks = 0;     // likewise
  bool was_running = false;
  bool admitted = false;
  bool critical = false;
  bool pinned = false;       // a task that may not be preempted keeps the gang from being stopped
  bool has_evicted = false;  // taking its room in the same cycle would waste those evictions

  std::array<int, 6> counts{};                 // by TaskState
  std::vector<int> role_gaps;                  // what each role lacks of its minimum; empty if the roles have none
  Amounts allocated;                           // to running and pipelined tasks
  std::string obstacle;                        // why the actions pass it over
  std::optional<std::vector<Amounts>> claims;  // proportion's note of what its minimum would take
  std::shared_ptr<const std::vector<Need>> minimums;  // feasible_minimums' answer, until a task moves

  [[nodiscard]] int count(TaskState state) const { return counts[static_cast<std::size_t>(state)]; }
  [[nodiscard]] int placed() const { return count(TaskState::running) + count(TaskState::pipelined); }
};

// Room that a waiting job keeps from its juniors.
struct Hold {
  int job;
  Amounts amounts;
};
[[nodiscard]] Amounts held_from(int job, const std::vector<Hold>& holds);

struct NodeInfo {
  const Node* spec;
  int index;  // in the snapshot
  Amounts capacity;
  Amounts idle;
  Amounts releasing;
  Amounts pipelined;
  std::vector<int> tasks;  // running or pipelined, in no order
  std::vector<Hold> holds;

  [[nodiscard]] Amounts future_idle() const { return idle + releasing - pipelined; }
  [[nodiscard]] Amounts room_for(int job) const {
    return holds.empty() ? future_idle() : future_idle() - held_from(job, holds);
  }
};

struct QueueInfo {
  const Queue* spec;
  std::vector<int> jobs;
  Amounts allocated;  // to running and pipelined tasks
  Amounts releasing;
  Amounts pipelined;
  std::vector<Hold> holds;

  // These are proportion's.
  Amounts limit;
  Amounts deserved;
  Amounts share;  // as `deserved`, but unlimited where that is all that the queue could use
  std::optional<bool> has_claim;
};

// A surplus task, or the whole core of a gang.
struct Victim {
  std::int64_t priority;
  Source source;
  double loss;
  std::vector<int> tasks;
};

// A cycle's working copy of the snapshot. Nothing in it depends on the order of the snapshot's lists: nodes and queues
// go by name, jobs by seniority (priority, then arrival, then name), and each job's tasks lie together in task order.
// Pipelined tasks begin as pending ones, until keep_promises has checked them.
struct Session {
  // Throws InputError if a number in the snapshot is out of range.
  Session(const Snapshot& snapshot, std::span<const Job> given_jobs, const Config& config);

  // The one way in which a task changes, so that every total follows.
  void move(int task, TaskState state, int node, bool core);
  void add_hold(int node, Hold hold);
  void drop_holds();
  [[nodiscard]] int last_holder_before(int job) const;

  [[nodiscard]] const Shape& shape_of(int task) const { return shapes[tasks[task].shape]; }
  [[nodiscard]] const Role& role_of(int task) const { return jobs[tasks[task].job].spec->roles[tasks[task].role]; }
  [[nodiscard]] const Task& as_given(int task) const { return jobs[tasks[task].job].spec->tasks[tasks[task].index]; }
  [[nodiscard]] const QueueInfo& queue_of(int job) const { return queues[jobs[job].queue]; }
  [[nodiscard]] bool has_known_queue(int job) const { return &queue_of(job) != &queues.back(); }
  [[nodiscard]] std::vector<int> tasks_of(int job, FunctionRef<bool(const TaskInfo&)> wanted) const;
  [[nodiscard]] Amounts request_of(std::span<const int> some_tasks) const;
  [[nodiscard]] Amounts amounts_of(const Resources& named, Amount otherwise = 0) const;

  Tiers tiers;
  std::vector<std::string> resources;  // those that some task asks for
  Amounts total;
  std::vector<NodeScorer> scorers;
  std::vector<Shape> shapes;
  std::vector<NodeInfo> nodes;
  std::vector<QueueInfo> queues;  // the last is closed, and has the jobs that name no other
  std::vector<JobInfo> jobs;
  std::vector<TaskInfo> tasks;
  std::vector<int> node_ids;  // by number in the snapshot
  NodeIndex node_index;

  std::vector<int> holders;
  int last_placed_job = -1;     // no job after it has room
  std::vector<Victim> victims;  // of the statements committed so far
  Decisions decisions;
};

}  // namespace fanfold::sched
