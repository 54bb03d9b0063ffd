#include "shuffle/chunk_store.h"

#include <algorithm>
#include <exception>

#include "base/memory.h"
#include "fanfold/trace.h"
#include "shuffle/offload/device.h"

namespace fanfold::shuffle {
namespace {

const trace::Name kSpill("spill", 0, "bytes");
const trace::Name kSpillToHost("spill to host", 0, "bytes");
const trace::Name kWaitForSpill("wait for spill", FANFOLD_TRACE_WAITING);
const trace::Name kHeld("chunks in memory", 0, "bytes");

// A process has one counter, and may have several stores.
void trace_change_of_held(std::size_t before, std::size_t after) {
  static std::mutex mutex;
  static std::size_t in_all_stores = 0;
  if (before == after) return;
  const std::scoped_lock lock(mutex);
  in_all_stores += after - before;
  kHeld.count(static_cast<std::int64_t>(in_all_stores));
}

Volume mark_of(const device::DeviceChunk& chunk, std::uint32_t number) {
  return Chunk{{}, chunk.table.data()}.mark(number);
}

}  // namespace

ChunkStore::ChunkStore(PartitionRange range, std::size_t memory, std::string spill_folder, std::uint32_t most_files,
                       Device* device)
    : range_(range),
      limit_(memory),
      block_bytes_(std::clamp(memory / 12, 4 * kKiB, 64 * kMiB)),
      spilled_(range.size(), std::move(spill_folder), most_files),
      device_(device) {
  if (device == nullptr) return;
  const std::size_t for_tables = memory / 8;
  limit_ -= for_tables;
  const auto take = [this](const device::DeviceChunk& chunk, const device::ChunkTier::Fill& fill) {
    const Draft draft = allocate(chunk.bytes);
    const trace::Scope spilling(kSpillToHost, static_cast<std::int64_t>(chunk.bytes));
    fill(draft.bytes);
    add({chunk.first_label, chunk.end_label}, draft);
    device_->counts().bytes_spilled_to_host += chunk.bytes;
  };
  on_device_.emplace(device->gpu(), device::ChunkTier::Limits{device->spill_limit(), for_tables}, take);
}

ChunkStore::~ChunkStore() { trace_change_of_held(held_, 0); }

ChunkStore::Draft ChunkStore::allocate(std::size_t bytes) {
  const std::size_t block_bytes = std::max(bytes, block_bytes_);
  std::unique_lock lock(mutex_);
  while (blocks_.empty() || blocks_.back().used + bytes > blocks_.back().bytes.size()) {
    if (!spare_.empty() && bytes <= spare_.back().size()) {
      blocks_.push_back({std::move(spare_.back())});
      spare_.pop_back();
      break;
    }
    if (held_ + block_bytes > limit_) drop_spare_blocks();
    if (held_ + block_bytes > limit_) {
      // Half, so that a second thread can spill the rest meanwhile.
      if (spill_oldest(limit_ / 2, lock)) continue;
      if (spills_under_way_ > 0) {
        const trace::Scope waiting(kWaitForSpill);
        spill_ended_.wait(lock);
        continue;
      }
    }
    blocks_.push_back({StoreMemory(block_bytes, device_ != nullptr ? &device_->gpu().runtime() : nullptr)});
    trace_change_of_held(0, block_bytes);
    held_ += block_bytes;
  }
  Block& block = blocks_.back();
  ++block.drafts;
  block.used += bytes;
  return {block.bytes.data() + block.used - bytes, &block};
}

void ChunkStore::add(Label label, Draft draft) {
  const std::scoped_lock lock(mutex_);
  draft.block->chunks.push_back({label, draft.bytes});
  --draft.block->drafts;
  ++chunks_added_;
}

void ChunkStore::add_from_device(Label label, std::string_view table, const char* memory, std::size_t bytes,
                                 device::Workspace& space) {
  on_device_->keep({label.first, label.end, std::string(table), memory, bytes}, space);
  ++chunks_added_;
}

bool ChunkStore::spill_oldest(std::size_t bytes, std::unique_lock<std::mutex>& lock) {
  std::list<Block> leaving;
  std::vector<Chunk> chunks;
  std::size_t leaving_bytes = 0;
  for (auto next = blocks_.begin(); next != blocks_.end() && (bytes > 0 || leaving.empty());) {
    const auto block = next++;
    if (block->drafts > 0) continue;
    bytes = left_of(bytes, block->bytes.size());
    leaving_bytes += block->used;
    chunks.insert(chunks.end(), block->chunks.begin(), block->chunks.end());
    leaving.splice(leaving.end(), blocks_, block);
  }
  if (leaving.empty()) return false;

  ++spills_under_way_;
  lock.unlock();
  std::exception_ptr failure;
  try {
    const trace::Scope spilling(kSpill, static_cast<std::int64_t>(leaving_bytes));
    spilled_.write(std::move(chunks));
    if (device_ != nullptr) device_->counts().bytes_spilled_to_disk += leaving_bytes;
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  --spills_under_way_;
  spill_ended_.notify_all();
  for (Block& block : leaving) spare_.push_back(std::move(block.bytes));
  if (failure) std::rethrow_exception(failure);
  return true;
}

void ChunkStore::drop_spare_blocks() {
  const std::size_t before = held_;
  for (const StoreMemory& block : spare_) held_ -= block.size();
  spare_.clear();
  trace_change_of_held(before, held_);
}

void ChunkStore::seal() {
  drop_spare_blocks();
  resident_.clear();
  for (const Block& block : blocks_) resident_.insert(resident_.end(), block.chunks.begin(), block.chunks.end());
  std::ranges::sort(resident_, {}, [](const Chunk& chunk) { return chunk.label.first; });
  volumes_.resize(range_.size());
  for (std::uint32_t at = 0; at < range_.size(); ++at) volumes_[at] = spilled_.volume(at);
  for (const Chunk& chunk : resident_) {
    for (std::uint32_t at = 0; at < range_.size(); ++at) volumes_[at] += chunk.mark(at + 1) - chunk.mark(at);
  }
  if (!on_device_) return;
  for (const auto& [chunk, block] : on_device_->residents()) {
    for (std::uint32_t at = 0; at < range_.size(); ++at) volumes_[at] += mark_of(chunk, at + 1) - mark_of(chunk, at);
  }
}

void ChunkStore::free_on_device(std::size_t room) {
  on_device_->seal(room);
  seal();
}

void ChunkStore::spill_down_to(std::size_t memory) {
  std::unique_lock lock(mutex_);
  if (held_ > memory && spill_oldest(held_ - memory, lock)) seal();
}

std::vector<Extent> ChunkStore::extents(std::uint32_t partition) {
  const std::uint32_t number = partition - range_.first;
  std::vector<LabelledExtent> found;
  for (const Chunk& chunk : resident_) {
    const Volume start = chunk.mark(number);
    const Volume volume = chunk.mark(number + 1) - start;
    if (volume.rows > 0) found.push_back({chunk.label, {volume, chunk.bytes + start.bytes}});
  }
  const std::size_t in_memory = found.size();
  if (on_device_) {
    for (const auto& [chunk, block] : on_device_->residents()) {
      const Volume start = mark_of(chunk, number);
      const Extent extent{
          .volume = mark_of(chunk, number + 1) - start, .memory = chunk.memory + start.bytes, .device = device_};
      if (extent.volume.rows > 0) found.push_back({{chunk.first_label, chunk.end_label}, extent});
    }
  }
  spilled_.add_extents(number, found);
  if (found.size() > in_memory) {
    std::ranges::sort(found, {}, [](const LabelledExtent& each) { return each.label.first; });
  }
  std::vector<Extent> extents(found.size());
  std::ranges::transform(found, extents.begin(), &LabelledExtent::extent);
  return extents;
}

}  // namespace fanfold::shuffle
