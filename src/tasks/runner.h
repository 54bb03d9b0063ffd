#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <string>

#include "fanfold/runners.h"
#include "net/transport.h"
#include "tasks/task.h"

namespace fanfold::tasks {

// Ends a task: call one of the two once, on any thread, and perhaps after Worker::run has returned.
struct Reply {
  std::function<void(std::string result)> finish;
  // Fails the job, with the same class of error.
  std::function<void(std::exception_ptr)> fail;
};

class Worker {
 public:
  virtual ~Worker() = default;

  // A task has arrived, and will start when a slot is free. It must not block.
  virtual void expect(const Task& /*task*/) {}
  // It was expected, but has gone back to the root.
  virtual void give_up(const Task& /*task*/) {}
  // Tasks start in the order in which they arrived, and those of one slot never overlap. To throw is to fail.
  virtual void run(const Task& task, int slot, Reply reply) = 0;
};

struct RunnerSetup {
  int slots = 1;  // they divide the threads, as in run_side_by_side; a lone slot is the calling thread
  int ahead = 0;  // tasks to hold beyond the running ones however long they take, so that they can be prepared
  PollerOptions pollers;
  // Once it is set, the runner finishes the tasks that it has started, gives back the rest, and leaves.
  const std::atomic<bool>* leaving = nullptr;
  // The slots are the job's own threads, as in parallel_for, and keep their roles. That suits a brief runner.
  bool in_pool = false;
};

// Pulls tasks from rank 0, which may be this one, until it is dismissed or has left. Throws JobError if rank 0 is lost.
void run_tasks(net::Transport& transport, Worker& worker, const RunnerSetup& setup);

}  // namespace fanfold::tasks
