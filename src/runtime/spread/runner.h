#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "runtime/parfor.h"
#include "runtime/spread/protocol.h"
#include "runtime/spread/remote_journal.h"
#include "tasks/runner.h"

namespace fanfold::runtime::spread {

// Runs the tasks of spread loops that the task queue brings, each slot with a worker of the loop's team.
class Runner final : private tasks::Worker {
 public:
  // Gives a new team for one loop, with the values that it had at its start.
  using TeamMaker = std::function<std::shared_ptr<Team>()>;
  // Takes the values that the root sends for a loop. It must be quick.
  using Opener = std::function<TeamMaker(std::string values)>;

  // For one round of a gang. On the root, the workers then need no journals to be sent.
  Runner(net::Transport& transport, std::int64_t slots, Team& team);
  // For all the loops of an elastic job.
  Runner(net::Transport& transport, std::int64_t slots, Opener opener);

  // Until it is dismissed or has left. The setup's slots are replaced.
  void work(tasks::RunnerSetup setup);
  [[nodiscard]] RemoteJournal& journal(std::int64_t slot) { return slots_[slot].journal; }

 private:
  struct Slot final : Courier {
    explicit Slot(Runner& owner) : runner(owner) {}
    void send(Page page, std::string_view bytes) override;
    void wait_for_room() override;
    std::string wait_for_answer() override;
    // Throws if the task must end first.
    void wait_for_root(std::unique_lock<std::mutex>& lock, bool room_will_do);

    Runner& runner;
    RemoteJournal journal{*this};
    // The runner's mutex guards the rest.
    tasks::TaskId id = 0;
    Task task;
    std::shared_ptr<Team> team;
    std::int64_t untaken_pages = 0;
    std::string answer;
    bool has_yielded = false;
  };

  Runner(net::Transport& transport, std::int64_t slots, bool is_gang);
  void run(const tasks::Task& task, int slot, tasks::Reply reply) override;
  // False if the task no longer matters.
  bool begin(Slot& slot, tasks::TaskId id, const Order& order);
  // Says whether the task has yielded.
  bool end(Slot& slot);
  void hear(net::WireReader& in);
  // Holding the lock.
  void set_bounds(Bounds bounds);

  bool is_gang_;
  bool is_root_of_gang_;
  std::int64_t window_;  // the bytes that may wait at the root
  Tap tap_;
  Opener opener_;
  std::deque<Slot> slots_;
  std::mutex making_;  // a team
  std::atomic<std::int64_t> untaken_bytes_ = 0;

  std::mutex mutex_;  // guards what follows
  std::condition_variable changed_;
  std::uint64_t loop_ = 0;
  Bounds bounds_;
  TeamMaker make_team_;
  std::shared_ptr<Team> team_;
  std::set<std::int64_t> begun_;  // the first blocks of the tasks that it has been given
};

}  // namespace fanfold::runtime::spread
