#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "tasks/states/cache.h"
#include "tasks/states/spill.h"

namespace fanfold::tasks {

// What a runner holds and what it is waiting for: all that the threads of a store share. It does no I/O, and any thread
// may call any method.
class Holdings {
 public:
  using State = StateStore::State;

  // What the service thread is to do.
  struct Chores {
    std::vector<WantedState> to_fetch;
    std::vector<std::pair<StateId, State>> for_peers;  // that were promised; null if they could not be had
    std::optional<std::int64_t> oldest_cycle;          // if that has changed
    bool has_spent = false;
  };
  struct Offer {
    State state;
    bool is_promised = false;  // it will be among Chores::for_peers
  };

  // `wake` is called, without the lock, when there are new chores.
  Holdings(std::size_t capacity, const SpilledStates& spilled, std::function<void()> wake);

  // True if it takes no new fetch.
  bool want(const WantedState& wanted);
  void release(StateId id);
  State wait_for(StateId id);
  void drop(std::span<const StateId> spent);
  void drop_before(std::int64_t cycle);
  StateStore::News take_news();

  [[nodiscard]] bool is_too_old(StateId id);
  // A new state stays pinned until mark_written.
  void add_pinned(StateId id, State state, double log_weight);
  void mark_written(StateId id, bool is_in_folder);
  // For a new state that will be nowhere else. False if there is no room for it.
  bool add_only_copy(StateId id, State state);
  void add_spilled(StateId id);

  Chores take_chores();
  void delete_spent();
  // Ends a fetch, with the state or with what went wrong.
  void settle(StateId id, State state, std::exception_ptr failure);
  Offer offer(StateId id, bool may_promise_fetch);
  // The service thread has ended, so no fetch will.
  void fail_all(std::exception_ptr failure);

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Fetch {
    std::vector<net::Rank> holders;
    bool is_started = false;
    bool is_promised = false;
    std::exception_ptr failure;
  };

  void insert(StateId id, State state, double log_weight, bool is_elsewhere);
  void hurry(StateId id);
  std::optional<StateId> next_fetch();
  // Evicts what no longer fits, and wakes the service thread if it has work. Both happen after the lock is released.
  void finish_change(Lock& lock);

  const SpilledStates& spilled_;
  std::function<void()> wake_;
  std::mutex mutex_;
  std::condition_variable settled_;
  StateCache cache_;
  std::map<StateId, Fetch> fetches_;
  std::deque<StateId> queued_;  // may name fetches that have started or been given up
  std::deque<StateId> urgent_;  // the same, for those that a thread or a peer is waiting for
  std::size_t under_way_ = 0;
  std::size_t usual_bytes_ = 0;  // of the largest state so far
  std::map<StateId, bool> news_;
  Chores chores_;
  bool is_woken_ = false;
  std::exception_ptr failure_;
};

}  // namespace fanfold::tasks
