#include "shuffle/device/chunk_tier.h"

#include <exception>
#include <utility>

#include "shuffle/device/workspace.h"

namespace fanfold::shuffle::device {

ChunkTier::ChunkTier(Gpu& gpu, Limits limits, Spill spill) : gpu_(gpu), limits_(limits), spill_(std::move(spill)) {
  if (gpu.tier_ != nullptr) throw std::logic_error("a GPU has two tiers of chunks");
  gpu.tier_ = this;
}

ChunkTier::~ChunkTier() { gpu_.tier_ = nullptr; }

// A block that is being filled or emptied is in no list, so those who need the room wait for it instead.
template <class Move>
void ChunkTier::in_transit(std::unique_lock<std::mutex>& lock, const Move& move) {
  ++moving_;
  lock.unlock();
  std::exception_ptr failure;
  try {
    move();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  --moving_;
  moved_.notify_all();
  if (failure) std::rethrow_exception(failure);
}

void ChunkTier::move_down(const DeviceChunk& chunk, Workspace& space) {
  spill_(chunk, [&](char* pinned) {
    space.copy(Copy::to_host, pinned, chunk.memory, chunk.bytes);
    space.wait();
  });
}

void ChunkTier::spill_first(std::unique_lock<std::mutex>& lock) {
  Resident leaving = std::move(residents_.front());
  residents_.pop_front();
  bytes_ -= leaving.chunk.bytes;
  table_bytes_ -= leaving.chunk.table.size();
  bytes_spilled_ += leaving.chunk.bytes;
  in_transit(lock, [&] {
    Workspace space(gpu_);
    move_down(leaving.chunk, space);
    leaving.block.reset();
  });
}

void ChunkTier::keep(DeviceChunk chunk, Workspace& space) {
  const auto fits_beside = [&](std::size_t bytes, std::size_t table_bytes) {
    return bytes + chunk.bytes <= limits_.bytes && table_bytes + chunk.table.size() <= limits_.table_bytes;
  };
  std::unique_lock lock(mutex_);
  Pool::Block block;
  while (!is_cleared_ && fits_beside(0, 0)) {
    if (fits_beside(bytes_, table_bytes_)) block = gpu_.pool().take(chunk.bytes, Pool::End::top);
    if (block || residents_.empty()) break;
    spill_first(lock);
  }
  if (!block) {
    bytes_spilled_ += chunk.bytes;
    lock.unlock();
    move_down(chunk, space);
    return;
  }
  bytes_ += chunk.bytes;
  table_bytes_ += chunk.table.size();
  in_transit(lock, [&] {
    space.copy(Copy::within_device, block.get(), chunk.memory, chunk.bytes);
    space.wait();
  });
  chunk.memory = block.get();
  residents_.push_back({std::move(chunk), std::move(block)});
}

bool ChunkTier::spill_oldest() {
  std::unique_lock lock(mutex_);
  if (is_sealed_ || (residents_.empty() && moving_ == 0)) return false;
  if (residents_.empty()) moved_.wait(lock);
  if (!residents_.empty()) spill_first(lock);
  return true;
}

void ChunkTier::seal(std::size_t room) {
  std::unique_lock lock(mutex_);
  // The free memory is at the bottom, and grows upwards.
  residents_.sort([](const Resident& left, const Resident& right) { return left.chunk.memory < right.chunk.memory; });
  while (!residents_.empty() && gpu_.pool().largest_free() < room) spill_first(lock);
  is_sealed_ = true;
}

ChunkTier::Cleared::Cleared(ChunkTier* tier) : tier_(tier) {
  if (tier == nullptr) return;
  std::unique_lock lock(tier->mutex_);
  tier->is_cleared_ = true;
  lock.unlock();
  while (tier->spill_oldest()) {
  }
}

ChunkTier::Cleared::~Cleared() {
  if (tier_ == nullptr) return;
  const std::scoped_lock lock(tier_->mutex_);
  tier_->is_cleared_ = false;
}

}  // namespace fanfold::shuffle::device
