#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "shuffle/device/chunk_tier.h"
#include "shuffle/spilled_chunks.h"
#include "shuffle/store_memory.h"

namespace fanfold::shuffle {

// The chunks of one rank's partitions: in memory up to a limit, and beyond it on disk. With a device they stay
// in its pool first, and the memory is pinned. Any threads may use it at once.
class ChunkStore {
  struct Block {
    StoreMemory bytes;
    std::size_t used = 0;
    int drafts = 0;
    std::vector<Chunk> chunks;
  };

 public:
  // Room for a chunk that is still being written.
  struct Draft {
    char* bytes;
    Block* block;
  };

  ChunkStore(PartitionRange range, std::size_t memory, std::string spill_folder, std::uint32_t most_files,
             Device* device = nullptr);
  ~ChunkStore();

  [[nodiscard]] PartitionRange range() const { return range_; }
  [[nodiscard]] Device* device() const { return device_; }

  // At the limit the caller spills older chunks, or waits for a thread that is doing so. Only drafts can exceed it.
  [[nodiscard]] Draft allocate(std::size_t bytes);
  void add(Label label, Draft draft);
  // Copies a chunk that is in device memory, on the stream of `space`. `table` is a copy of its start.
  void add_from_device(Label label, std::string_view table, const char* memory, std::size_t bytes,
                       device::Workspace& space);

  // The rest are for after the last add(), and these three for before any partition is read.
  void seal();
  void free_on_device(std::size_t room);
  void spill_down_to(std::size_t memory);

  [[nodiscard]] std::size_t memory_held() const { return held_ + (on_device_ ? on_device_->table_bytes() : 0); }
  [[nodiscard]] std::uint64_t chunks_added() const { return chunks_added_; }
  [[nodiscard]] Volume volume(std::uint32_t partition) const { return volumes_[partition - range_.first]; }
  [[nodiscard]] Volume spilled(std::uint32_t partition) const { return spilled_.volume(partition - range_.first); }
  // The most that reading the partition copies into host memory. All of it may come back from a device.
  [[nodiscard]] std::uint64_t bytes_to_read(std::uint32_t partition) const {
    return (device_ != nullptr ? volume(partition) : spilled(partition)).bytes;
  }
  // In input order. They live until release(), which is to be called once for every partition.
  [[nodiscard]] std::vector<Extent> extents(std::uint32_t partition);
  void release(std::uint32_t partition) { spilled_.release(partition - range_.first); }

 private:
  bool spill_oldest(std::size_t bytes, std::unique_lock<std::mutex>& lock);
  void drop_spare_blocks();

  PartitionRange range_;
  std::size_t limit_;
  std::size_t block_bytes_;
  SpilledChunks spilled_;
  Device* device_;
  std::optional<device::ChunkTier> on_device_;
  std::atomic<std::uint64_t> chunks_added_ = 0;

  std::mutex mutex_;  // guards what follows
  std::condition_variable spill_ended_;
  std::list<Block> blocks_;         // oldest first
  std::vector<StoreMemory> spare_;  // spilled, and kept because fresh memory costs page faults
  std::size_t held_ = 0;            // in both, and in the blocks being spilled
  int spills_under_way_ = 0;

  std::vector<Chunk> resident_;  // once sealed, in input order
  std::vector<Volume> volumes_;
};

}  // namespace fanfold::shuffle
