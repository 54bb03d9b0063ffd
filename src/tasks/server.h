#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "fanfold/runners.h"
#include "net/transport.h"
#include "tasks/task.h"

namespace fanfold::tasks {

// Decides which runner gets which task. Only the thread in Server::serve calls it.
class Source {
 public:
  virtual ~Source() = default;

  // Empty if there is nothing for this runner now. It is asked again after any of the next three has been called.
  virtual std::optional<Task> next_for(net::Rank runner) = 0;
  // Exactly once for each task, whichever runner's result comes first.
  virtual void finish(TaskId task, net::Rank runner, std::string_view result) = 0;
  // The task is to be handed out again. It may still be finished meanwhile, by a runner that was only slow.
  virtual void take_back(TaskId task) = 0;
  // A runner has left or was lost. Its tasks have been taken back.
  virtual void forget(net::Rank /*runner*/) {}

  [[nodiscard]] virtual std::size_t backlog() const = 0;
  [[nodiscard]] virtual bool is_done() const = 0;
  // For messages: "members 1 to 64 of cycle 3".
  [[nodiscard]] virtual std::string describe(TaskId task) const = 0;
};

// Times are in seconds.
struct ServerSetup {
  double poll_timeout = 1;  // after which a poll gets the empty answer
  double least_lease = 30;  // where the lease follows the tasks so far
  double silence = 10;      // after which a runner's tasks are handed out again
  double patience = 5;      // with work but no runner, before `note` is told
  // By default it writes a line to standard error.
  std::function<void(const std::string&)> note;
};

// Throws InputError for options that make no sense.
void check_options(const RunnerOptions& options);

// The root's side of the task queue. It is on rank 0, and learns of a runner from its first poll.
class Server {
 public:
  Server(net::Transport& transport, const RunnerOptions& options, ServerSetup setup = {});
  // Dismisses the runners.
  ~Server();

  // Answers polls until the source is done. Runners wait for the next call. Throws what the source or a task throws,
  // and JobError for a task that keeps killing its runners, or if no runner is left and none can join.
  void serve(Source& source);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fanfold::tasks
