#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

#include "tasks/clock.h"
#include "tasks/pollers/pollers.h"
#include "tasks/queue/protocol.h"
#include "tasks/runner.h"

namespace fanfold::tasks {

// The tasks that a runner holds, and all that it says to the root. The slots, the thread that listens to the root and
// whoever ends a task share it. It never calls the worker: methods that give tasks back return them instead.
class Desk {
 public:
  Desk(net::Transport& transport, const RunnerSetup& setup);

  // For the thread that listens. What these have to say waits for `flush`.
  struct Arrival {
    PollReport report;  // but for the time elapsed
    Task task;
    Caution caution = Caution::none;
  };
  void accept(std::vector<Arrival>& arrivals);
  void allow_start(TaskId task);
  [[nodiscard]] std::vector<Task> revoke(TaskId task);
  // Gives back what will not start soon, or everything if the runner is leaving, and shows that it is alive.
  [[nodiscard]] std::vector<Task> tidy(bool is_leaving);
  // Tells the root, and returns true, if the runner is leaving and has nothing more to finish.
  [[nodiscard]] bool leave_if_done();
  void flush();
  // Nothing is started or sent afterwards.
  [[nodiscard]] std::vector<Task> close();

  // For a slot, whose last task has returned. Empty once the desk is closed.
  [[nodiscard]] std::optional<Task> next_task(int slot);
  // One of these for each task started. A result that is not sent now goes with the next polls, or the next flush.
  void report_result(TaskId task, std::string_view result, bool send_now);
  void report_failure(TaskId task, const std::exception_ptr& error);

 private:
  struct Waiting {
    Task task;
    Caution caution;
    Time since;
    bool has_asked = false;
    bool may_start = false;
  };

  [[nodiscard]] bool can_start_next();
  void give_back_last(std::vector<Task>& given_back);
  [[nodiscard]] double seconds_all_busy(Time now) const;
  void after_report(bool send_now);
  void poll_and_send();
  [[nodiscard]] std::int64_t traced(std::int64_t poll) const;

  net::Rank rank_;
  std::mutex mutex_;  // guards all below, and keeps the messages in order
  std::condition_variable changed_;
  Outbox outbox_;
  std::deque<Waiting> waiting_;
  std::vector<std::optional<Time>> busy_since_;  // of each slot
  int running_ = 0;
  int unreported_ = 0;  // tasks that have started
  bool runs_alone_ = false;
  std::deque<Time> polls_;  // when each that is in flight was sent
  std::int64_t polls_ended_ = 0;
  Time last_heartbeat_ = Clock::now();
  bool is_leaving_ = false;
  bool is_closed_ = false;
  Pollers pollers_;
};

}  // namespace fanfold::tasks
