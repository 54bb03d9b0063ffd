#include "shuffle/device/gpu.h"

#include "shuffle/device/chunk_tier.h"
#include "shuffle/device/workspace.h"

namespace fanfold::shuffle::device {

Gpu::~Gpu() {
  for (Stream stream : idle_streams_) runtime_.destroy_stream(stream);
}

Gpu::Outcome Gpu::attempt(const std::function<void(Workspace&)>& work) {
  Workspace space(*this);
  try {
    work(space);
  } catch (const std::bad_alloc&) {
    if (space.bytes_refused() == 0) throw;
    return space.bytes_refused() > pool_.capacity() ? Outcome::too_large : Outcome::crowded;
  }
  space.wait();
  return Outcome::done;
}

bool Gpu::run(const std::function<void(Workspace&)>& work) {
  std::unique_lock entering(entrance_);
  {
    const std::shared_lock beside_others(room_);
    entering.unlock();
    if (const Outcome outcome = attempt(work); outcome != Outcome::crowded) return outcome == Outcome::done;
  }
  entering.lock();
  const std::scoped_lock alone(room_);
  const ChunkTier::Cleared cleared(tier_);
  return attempt(work) == Outcome::done;
}

Stream Gpu::borrow_stream() {
  const std::scoped_lock lock(streams_mutex_);
  if (idle_streams_.empty()) return runtime_.create_stream();
  Stream stream = idle_streams_.back();
  idle_streams_.pop_back();
  return stream;
}

void Gpu::return_stream(Stream stream) {
  const std::scoped_lock lock(streams_mutex_);
  idle_streams_.push_back(stream);
}

}  // namespace fanfold::shuffle::device
