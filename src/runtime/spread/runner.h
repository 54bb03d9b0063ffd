#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "runtime/spread/protocol.h"
#include "runtime/spread/remote_journal.h"

namespace fanfold::runtime::spread {

// A rank other than the root, while its workers run tasks of a spread loop: it asks for them and sends their journals.
class Runner final : public Courier {
 public:
  // The root deals a task to each worker unasked. `sequencer` serves only to tell workers which tasks still matter.
  Runner(net::Transport& transport, Sequencer& sequencer, std::int64_t workers);

  [[nodiscard]] RemoteJournal& journal(std::int64_t worker) { return journals_[worker]; }
  // For a worker that has finished `previous`, which is empty at first. Tasks start in rising order.
  std::optional<Task> next(Task previous, Clock::duration took);
  // Once all workers have ended.
  void leave();

  void send(Task task, Page page, std::string_view bytes) override;
  void wait_for_room(Task task) override;
  void wait_until_taken(Task task) override;

 private:
  bool handle(const net::Event& event);
  void tick();
  void stop_after(std::int64_t block);
  // Holding the lock.
  void wait_for_root(std::unique_lock<std::mutex>& lock, Task task, bool room_will_do);

  net::Transport& transport_;
  Sequencer& sequencer_;
  std::int64_t window_;  // the bytes that may wait at the root
  std::deque<RemoteJournal> journals_;
  std::mutex sending_;  // keeps the parts of a page together

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  std::int64_t asked_;
  std::int64_t waiting_ = 0;  // workers
  bool has_all_tasks_ = false;
  std::map<std::int64_t, int> untaken_pages_;  // by task, as is the next
  std::map<std::int64_t, std::exception_ptr> failed_writes_;
  std::atomic<std::int64_t> untaken_bytes_ = 0;

  std::optional<Listener> listener_;
};

}  // namespace fanfold::runtime::spread
