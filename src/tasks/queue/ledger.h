#pragma once

#include <deque>
#include <unordered_map>

#include "net/channels.h"
#include "tasks/clock.h"
#include "tasks/queue/blame.h"
#include "tasks/queue/lease.h"
#include "tasks/server.h"

namespace fanfold::tasks {

// A task at a runner. It may outlive the task, if another runner's result came first.
struct Holding {
  std::int64_t number;  // in the trace
  Time since;
  Caution caution;
  bool has_started = false;  // known only under caution
  bool is_overdue = false;   // and so taken back already
};

// What the root knows of a runner.
struct Member {
  Member(net::Transport& transport, net::Rank rank)
      : rank(rank), outbox(transport, rank, net::channels::kTaskReplies) {}

  [[nodiscard]] bool takes_tasks() const { return !is_leaving && !is_silent && overdue < slots; }

  net::Rank rank;
  Outbox outbox;
  int slots = 1;
  int ahead = 0;
  std::deque<Time> polls;  // when each was parked
  std::unordered_map<TaskId, Holding> held;
  int overdue = 0;
  std::string pieces;  // of the result that is arriving
  Time last_heard;
  bool is_silent = false;
  bool is_leaving = false;
};

// Which tasks are out, and with whom. It sees to it that the source is told of each task's end exactly once, and that
// an unfinished task is always either with the source or under exactly one running lease.
class Ledger {
 public:
  using Members = std::unordered_map<net::Rank, Member>;

  Ledger(const RunnerOptions& options, double least_lease)
      : lease_(options.task_timeout, least_lease), blame_(options.task_tries) {}

  [[nodiscard]] Members& members() { return members_; }
  [[nodiscard]] bool is_open(TaskId task) const { return open_.contains(task); }

  // Returns how the task is to be run.
  Caution lend(TaskId task, Member& member, Time now);
  // These three throw if the runner does not hold the task.
  void start(TaskId task, Member& member);
  void finish(TaskId task, Member& member, std::string_view result, Source& source, Time now);
  void give_back(TaskId task, Member& member, Source& source);

  // Takes back the tasks whose leases have run out, or all if the runner is silent.
  void expire(Member& member, Source& source, Time now);
  // Throws JobError if the loss shows that a task kills its runners.
  void remove(Member& member, Source& source, const std::optional<std::string>& cause_of_loss);
  // Forgets the unfinished tasks, so that what comes of them is dropped.
  void close_all();

 private:
  struct OpenTask {
    int holders = 0;
    int expiries = 0;
  };

  Holding release(TaskId task, Member& member);
  void revoke_everywhere(TaskId task);

  Members members_;
  std::unordered_map<TaskId, OpenTask> open_;
  std::int64_t lent_ = 0;
  Lease lease_;
  Blame blame_;
};

}  // namespace fanfold::tasks
