#pragma once

#include "sched/session/session.h"

namespace fanfold::sched {

// A transaction. Each step changes the session at once, so that later ones see it. What is not committed is discarded.
class Statement {
 public:
  explicit Statement(Session& session) : session_(session) {}
  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;
  ~Statement() { discard(); }

  // Promises a pending task room on the node.
  void pipeline(int task, int node, bool core) { step(task, TaskState::pipelined, node, core); }
  // Starts a pipelined task.
  void allocate(int task) { step(task, TaskState::running, session_.tasks[task].node, session_.tasks[task].core); }

  // A running task is told to stop, and a pipelined one loses its promise.
  void evict(int task) {
    const TaskInfo& info = session_.tasks[task];
    const bool runs = info.state == TaskState::running;
    step(task, runs ? TaskState::releasing : TaskState::pending, runs ? info.node : -1, info.core);
  }
  // Takes back an eviction, given the task as it was before.
  void spare(int task, const TaskInfo& before) { step(task, before.state, before.node, before.core); }

  [[nodiscard]] std::size_t checkpoint() const { return steps_.size(); }
  // Undoes the steps since the checkpoint, last first.
  void discard(std::size_t checkpoint = 0) {
    for (; steps_.size() > checkpoint; steps_.pop_back()) {
      const Step& last = steps_.back();
      session_.move(last.task, last.state, last.node, last.core);
    }
  }

  void commit() {
    for (const Step& done : steps_) {
      const TaskInfo& task = session_.tasks[done.task];
      JobInfo& job = session_.jobs[task.job];
      job.claims.reset();
      if (!task.is_placed()) continue;
      job.pinned |= !session_.role_of(done.task).preemptable;
      session_.last_placed_job = std::max(session_.last_placed_job, task.job);
    }
    steps_.clear();
  }

 private:
  // A task as it was before a step.
  struct Step {
    int task;
    TaskState state;
    int node;
    bool core;
  };

  void step(int task, TaskState state, int node, bool core) {
    const TaskInfo& before = session_.tasks[task];
    steps_.push_back({task, before.state, before.node, before.core});
    session_.move(task, state, node, core);
  }

  Session& session_;
  std::vector<Step> steps_;
};

}  // namespace fanfold::sched
