#include "tasks/states/spill.h"

#include "base/wire.h"
#include "tasks/states/events.h"
#include "tasks/states/folder.h"

namespace fanfold::tasks {

void SpilledStates::write(StateId id, const net::Buffer& state) {
  const trace::Scope region(state_events::kSpill, static_cast<std::int64_t>(state.size()));
  std::unique_lock lock(mutex_);
  std::shared_ptr<SpillFile>& file = files_[id.cycle];
  if (!file) file = std::make_shared<SpillFile>(spill_folder(folder_));
  Place place{.file = file, .bytes = state.size()};
  lock.unlock();
  place.offset = place.file->append(view_of(state));
  lock.lock();
  places_.emplace(id, std::move(place));
}

bool SpilledStates::has(StateId id) const {
  const std::scoped_lock lock(mutex_);
  return places_.contains(id);
}

bool SpilledStates::has_before(std::int64_t cycle) const {
  const std::scoped_lock lock(mutex_);
  return !files_.empty() && files_.begin()->first < cycle;
}

net::Buffer SpilledStates::read(StateId id, BufferPool& pool) const {
  std::unique_lock lock(mutex_);
  const auto found = places_.find(id);
  if (found == places_.end()) fail<JobError>("no runner has {}, and there is no shared folder", describe(id));
  const Place place = found->second;
  lock.unlock();
  const trace::Scope region(state_events::kLoadFromSpill, static_cast<std::int64_t>(place.bytes));
  net::Buffer state = pool.take(place.bytes);
  place.file->read(place.offset, state);
  return state;
}

void SpilledStates::drop_before(std::int64_t cycle) {
  std::vector<std::shared_ptr<SpillFile>> old;  // closed after the lock is released, since that can take a while
  const std::scoped_lock lock(mutex_);
  while (!places_.empty() && places_.begin()->first.cycle < cycle) places_.erase(places_.begin());
  for (; !files_.empty() && files_.begin()->first < cycle; files_.erase(files_.begin())) {
    old.push_back(std::move(files_.begin()->second));
  }
}

}  // namespace fanfold::tasks
