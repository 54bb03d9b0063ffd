#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "net/mailbox.h"
#include "tasks/runner.h"
#include "tasks/server.h"

namespace fanfold::tasks::testing {

// Ranks in one process. They may appear at any time, and be cut off.
class Network {
 public:
  // Called before a message is sent, on the sender's thread. Set it before there are any.
  std::function<void(net::Rank from)> meddle;

  net::Transport& transport(net::Rank rank);
  // The rank and the root hear that the other is lost, and nothing more passes between them.
  void kill(net::Rank rank);
  // Nothing that the rank sends arrives until it is thawed.
  void freeze(net::Rank rank);
  void thaw(net::Rank rank);

 private:
  class End;

  std::mutex mutex_;
  std::map<net::Rank, net::Mailbox> mailboxes_;
  std::map<net::Rank, std::shared_ptr<net::Transport>> ends_;
  std::set<net::Rank> killed_;
  std::map<net::Rank, std::vector<std::pair<net::Channel, net::Event>>> frozen_;
};

// Facts that threads tell each other.
class Board {
 public:
  void post(const std::string& fact);
  // Fails the test if it takes a minute.
  void await(const std::string& fact, int times = 1);
  int count(const std::string& fact);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, int> facts_;
};

// Hands out tasks `first` onwards, and fails the test if the server breaks its promises.
class CheckedSource : public Source {
 public:
  CheckedSource(TaskId first, TaskId count, Board* board = nullptr);

  std::optional<Task> next_for(net::Rank runner) override;
  void finish(TaskId task, net::Rank runner, std::string_view result) override;
  void take_back(TaskId task) override;
  void forget(net::Rank runner) override;
  [[nodiscard]] std::size_t backlog() const override { return waiting_.size(); }
  [[nodiscard]] bool is_done() const override { return results.size() == count_; }
  [[nodiscard]] std::string describe(TaskId task) const override { return "task " + std::to_string(task); }

  std::map<TaskId, std::string> results;
  std::map<TaskId, net::Rank> finishers;

 private:
  void post(const char* what, std::uint64_t number);

  std::size_t count_;
  Board* board_;
  std::deque<TaskId> waiting_;
  std::set<TaskId> out_;
};

using Work = std::function<void(const Task&, const Reply&)>;
// The result is the description.
void echo(const Task& task, const Reply& reply);

// A runner on threads of its own. It posts "expect T", "give up T" and "ended R".
class Runner : private Worker {
 public:
  Runner(Network& network, net::Rank rank, Board& board, Work work = echo, RunnerSetup setup = {});
  // Cuts it off, if it is still there.
  ~Runner() override;

  void leave() { leaving_ = true; }
  // Returns its error, if any.
  std::string join();

 private:
  void expect(const Task& task) override;
  void give_up(const Task& task) override;
  void run(const Task& task, int /*slot*/, Reply reply) override { work_(task, reply); }

  Network& network_;
  net::Rank rank_;
  Board& board_;
  Work work_;
  std::atomic<bool> leaving_ = false;
  std::string error_;
  std::jthread thread_;
};

}  // namespace fanfold::tasks::testing
