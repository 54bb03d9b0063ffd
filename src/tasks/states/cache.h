#pragma once

#include <limits>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "base/function_ref.h"
#include "tasks/states/store.h"

namespace fanfold::tasks {

// The states in a runner's memory, and the order in which they go: those that no task needs, then the newest cycle's,
// lowest weight first, and then the parents. A state that is pinned, or is needed and is nowhere else, never goes, so
// the cache can be over its capacity. It has no lock.
class StateCache {
 public:
  using State = StateStore::State;
  struct Removed {
    StateId id;
    State state;
    bool is_spent;
  };

  explicit StateCache(std::size_t capacity) : capacity_(capacity) {}

  [[nodiscard]] State find(StateId id) const;
  [[nodiscard]] bool is_pinned(StateId id) const;
  [[nodiscard]] bool is_too_old(StateId id) const { return id.cycle < oldest_cycle_; }
  // Whether so many more would fit, once all that can go has gone.
  [[nodiscard]] bool has_room(std::size_t bytes) const { return fixed_bytes_ + bytes <= capacity_; }
  [[nodiscard]] std::size_t spent_bytes() const { return spent_bytes_; }

  // A state may be pinned before it is there.
  void pin(StateId id);
  void unpin(StateId id);
  // Keeps the copy that it has, if it has one.
  void insert(StateId id, State state, double log_weight, bool is_elsewhere);
  void mark_elsewhere(StateId id);
  void mark_spent(StateId id);
  // False if that is no news.
  bool mark_spent_before(std::int64_t cycle);

  std::vector<Removed> remove_excess();
  std::vector<Removed> remove_spent();

 private:
  struct Entry {
    [[nodiscard]] bool can_go() const { return pins == 0 && (is_elsewhere || is_spent); }

    State state;
    double log_weight = 0;
    int pins = 0;
    bool is_elsewhere = false;
    bool is_spent = false;
  };
  using Turn = std::tuple<bool, std::int64_t, double, StateId>;

  static Turn turn_of(StateId id, const Entry& entry) { return {!entry.is_spent, -id.cycle, entry.log_weight, id}; }
  void change(StateId id, FunctionRef<void(Entry&)> edit);
  void count(StateId id, const Entry& entry, bool is_added);
  Removed remove_next();

  std::size_t capacity_;
  std::size_t bytes_ = 0;
  std::size_t fixed_bytes_ = 0;  // of the states that cannot go
  std::size_t spent_bytes_ = 0;  // of the spent ones that can
  std::int64_t oldest_cycle_ = std::numeric_limits<std::int64_t>::min();
  std::map<StateId, Entry> entries_;
  std::set<Turn> order_;
};

}  // namespace fanfold::tasks
