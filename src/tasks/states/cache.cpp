#include "tasks/states/cache.h"

#include <cmath>

#include "base/error.h"

namespace fanfold::tasks {

StateCache::State StateCache::find(StateId id) const {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : found->second.state;
}

bool StateCache::is_pinned(StateId id) const {
  const auto found = entries_.find(id);
  return found != entries_.end() && found->second.pins > 0;
}

void StateCache::pin(StateId id) {
  change(id, [](Entry& entry) { ++entry.pins; });
}

void StateCache::unpin(StateId id) {
  if (!is_pinned(id)) bug("a state is released more often than it was prefetched");
  change(id, [](Entry& entry) { --entry.pins; });
}

void StateCache::insert(StateId id, State state, double log_weight, bool is_elsewhere) {
  change(id, [&](Entry& entry) {
    if (!entry.state) entry.state = std::move(state);
    entry.log_weight = std::isnan(log_weight) ? -HUGE_VAL : log_weight;
    entry.is_elsewhere = is_elsewhere;
    entry.is_spent = entry.is_spent || is_too_old(id);
  });
}

void StateCache::mark_elsewhere(StateId id) {
  change(id, [](Entry& entry) { entry.is_elsewhere = true; });
}

void StateCache::mark_spent(StateId id) {
  change(id, [](Entry& entry) { entry.is_spent = true; });
}

bool StateCache::mark_spent_before(std::int64_t cycle) {
  if (cycle <= oldest_cycle_) return false;
  oldest_cycle_ = cycle;
  for (auto next = entries_.begin(); next != entries_.end() && is_too_old(next->first);) mark_spent((next++)->first);
  return true;
}

std::vector<StateCache::Removed> StateCache::remove_excess() {
  std::vector<Removed> removed;
  while (bytes_ > capacity_ && !order_.empty()) removed.push_back(remove_next());
  return removed;
}

std::vector<StateCache::Removed> StateCache::remove_spent() {
  std::vector<Removed> removed;
  while (!order_.empty() && !std::get<bool>(*order_.begin())) removed.push_back(remove_next());
  return removed;
}

StateCache::Removed StateCache::remove_next() {
  Removed removed{.id = std::get<StateId>(*order_.begin())};
  change(removed.id, [&](Entry& entry) {
    removed.state = std::move(entry.state);
    removed.is_spent = entry.is_spent;
  });
  return removed;
}

void StateCache::change(StateId id, FunctionRef<void(Entry&)> edit) {
  const auto place = entries_.try_emplace(id).first;
  Entry& entry = place->second;
  count(id, entry, false);
  edit(entry);
  count(id, entry, true);
  if (!entry.state && entry.pins == 0) entries_.erase(place);
}

void StateCache::count(StateId id, const Entry& entry, bool is_added) {
  if (!entry.state) return;
  const auto adjust = [&](std::size_t& total) {
    total = is_added ? total + entry.state->size() : total - entry.state->size();
  };
  adjust(bytes_);
  if (!entry.can_go()) {
    adjust(fixed_bytes_);
    return;
  }
  if (entry.is_spent) adjust(spent_bytes_);
  if (is_added) {
    order_.insert(turn_of(id, entry));
  } else {
    order_.erase(turn_of(id, entry));
  }
}

}  // namespace fanfold::tasks
