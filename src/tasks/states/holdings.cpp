#include "tasks/states/holdings.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/memory.h"
#include "tasks/states/events.h"

namespace fanfold::tasks {
namespace {

constexpr std::size_t kMostFetches = 8;
// Less than this is not worth waking the service thread for.
constexpr std::size_t kLeastSpentBytes = 4 * kMiB;

void destroy(std::vector<StateCache::Removed> removed) {
  for (StateCache::Removed& one : removed) {
    const trace::Scope region(state_events::kDelete, static_cast<std::int64_t>(one.state->size()));
    one.state.reset();
  }
}

}  // namespace

Holdings::Holdings(std::size_t capacity, const SpilledStates& spilled, std::function<void()> wake)
    : spilled_(spilled), wake_(std::move(wake)), cache_(capacity) {}

bool Holdings::want(const WantedState& wanted) {
  Lock lock(mutex_);
  cache_.pin(wanted.id);
  const auto found = fetches_.find(wanted.id);
  if (cache_.find(wanted.id) || (found != fetches_.end() && !found->second.failure)) {
    state_events::kLocalHit.point();
    return true;
  }
  state_events::kLocalMiss.point();
  const bool has_failed = found != fetches_.end();
  fetches_[wanted.id] = {.holders = wanted.holders};
  queued_.push_back(wanted.id);
  // A thread may be waiting that has yet to see the failure.
  if (has_failed) hurry(wanted.id);
  finish_change(lock);
  return false;
}

void Holdings::release(StateId id) {
  Lock lock(mutex_);
  cache_.unpin(id);
  if (const auto found = fetches_.find(id); found != fetches_.end() && !cache_.is_pinned(id)) {
    const Fetch& fetch = found->second;
    if (fetch.failure || !(fetch.is_started || fetch.is_promised)) fetches_.erase(found);
  }
  finish_change(lock);
}

Holdings::State Holdings::wait_for(StateId id) {
  Lock lock(mutex_);
  if (State state = cache_.find(id)) return state;
  if (!cache_.is_pinned(id)) bug("a state is wanted that was not prefetched");
  const trace::Scope region(state_events::kWaitForState);
  hurry(id);
  finish_change(lock);
  for (lock.lock();; settled_.wait(lock)) {
    if (State state = cache_.find(id)) return state;
    if (const std::exception_ptr failure = failure_ ? failure_ : fetches_.at(id).failure) {
      std::rethrow_exception(failure);
    }
  }
}

void Holdings::drop(std::span<const StateId> spent) {
  if (spent.empty()) return;
  Lock lock(mutex_);
  for (const StateId id : spent) cache_.mark_spent(id);
  finish_change(lock);
}

void Holdings::drop_before(std::int64_t cycle) {
  Lock lock(mutex_);
  if (!cache_.mark_spent_before(cycle)) return;
  chores_.oldest_cycle = cycle;
  finish_change(lock);
}

StateStore::News Holdings::take_news() {
  const Lock lock(mutex_);
  StateStore::News news;
  for (const auto& [id, is_gained] : std::exchange(news_, {})) (is_gained ? news.gained : news.lost).push_back(id);
  return news;
}

bool Holdings::is_too_old(StateId id) {
  const Lock lock(mutex_);
  return cache_.is_too_old(id);
}

void Holdings::add_pinned(StateId id, State state, double log_weight) {
  Lock lock(mutex_);
  cache_.pin(id);
  insert(id, std::move(state), log_weight, false);
  finish_change(lock);
}

void Holdings::mark_written(StateId id, bool is_in_folder) {
  Lock lock(mutex_);
  if (is_in_folder) cache_.mark_elsewhere(id);
  cache_.unpin(id);
  finish_change(lock);
}

bool Holdings::add_only_copy(StateId id, State state) {
  Lock lock(mutex_);
  if (!cache_.find(id) && !cache_.has_room(state->size())) return false;
  insert(id, std::move(state), 0, false);
  finish_change(lock);
  return true;
}

void Holdings::add_spilled(StateId id) {
  const Lock lock(mutex_);
  news_[id] = true;
}

Holdings::Chores Holdings::take_chores() {
  const Lock lock(mutex_);
  is_woken_ = false;
  for (; const std::optional<StateId> id = next_fetch(); ++under_way_) {
    Fetch& fetch = fetches_.at(*id);
    fetch.is_started = true;
    chores_.to_fetch.push_back({*id, std::move(fetch.holders)});
  }
  chores_.has_spent = chores_.oldest_cycle || cache_.spent_bytes() >= kLeastSpentBytes;
  return std::exchange(chores_, {});
}

void Holdings::delete_spent() {
  Lock lock(mutex_);
  std::vector<StateCache::Removed> removed = cache_.remove_spent();
  lock.unlock();
  destroy(std::move(removed));
}

void Holdings::settle(StateId id, State state, std::exception_ptr failure) {
  Lock lock(mutex_);
  --under_way_;
  const auto found = fetches_.find(id);
  if (std::exchange(found->second.is_promised, false)) chores_.for_peers.emplace_back(id, state);
  if (failure && cache_.is_pinned(id) && !cache_.find(id)) {
    found->second.failure = std::move(failure);
    settled_.notify_all();
  } else {
    fetches_.erase(found);
    // Among the parents a copy goes first, since another runner has it too.
    if (state && !cache_.find(id)) insert(id, std::move(state), -HUGE_VAL, true);
  }
  finish_change(lock);
}

Holdings::Offer Holdings::offer(StateId id, bool may_promise_fetch) {
  Lock lock(mutex_);
  if (State state = cache_.find(id)) return {std::move(state)};
  const auto found = fetches_.find(id);
  if (found != fetches_.end() && found->second.failure) return {};
  if (!spilled_.has(id) && !(may_promise_fetch && found != fetches_.end() && found->second.is_started)) return {};
  fetches_[id].is_promised = true;
  hurry(id);
  finish_change(lock);
  return {.is_promised = true};
}

void Holdings::fail_all(std::exception_ptr failure) {
  const Lock lock(mutex_);
  failure_ = std::move(failure);
  settled_.notify_all();
}

void Holdings::insert(StateId id, State state, double log_weight, bool is_elsewhere) {
  usual_bytes_ = std::max(usual_bytes_, state->size());
  cache_.insert(id, std::move(state), log_weight, is_elsewhere);
  news_[id] = true;
  settled_.notify_all();
}

void Holdings::hurry(StateId id) {
  if (!fetches_.at(id).is_started) urgent_.push_back(id);
}

// A fetch that nobody is waiting for yet starts only if there is room for its state.
std::optional<StateId> Holdings::next_fetch() {
  const auto first_of = [&](std::deque<StateId>& ids) -> std::optional<StateId> {
    for (; !ids.empty(); ids.pop_front()) {
      const auto found = fetches_.find(ids.front());
      if (found != fetches_.end() && !found->second.is_started) return ids.front();
    }
    return std::nullopt;
  };
  const std::optional<StateId> urgent = first_of(urgent_);
  const std::optional<StateId> queued = first_of(queued_);
  if (under_way_ == kMostFetches) return std::nullopt;
  return !urgent && cache_.has_room((under_way_ + 1) * usual_bytes_) ? queued : urgent;
}

void Holdings::finish_change(Lock& lock) {
  std::vector<StateCache::Removed> removed = cache_.remove_excess();
  for (const StateCache::Removed& one : removed) {
    if (!one.is_spent && !spilled_.has(one.id)) news_[one.id] = false;
  }
  const bool has_chores =
      next_fetch() || !chores_.for_peers.empty() || chores_.oldest_cycle || cache_.spent_bytes() >= kLeastSpentBytes;
  const bool wakes = has_chores && !failure_ && !std::exchange(is_woken_, true);
  lock.unlock();
  if (wakes) wake_();
  destroy(std::move(removed));
}

}  // namespace fanfold::tasks
