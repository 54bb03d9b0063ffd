#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "base/large_vector.h"
#include "shuffle/spilled_chunks.h"

namespace fanfold::shuffle {

// The chunks of one rank's partitions: in memory up to a limit, and beyond it on disk. Any threads may use it at once.
class ChunkStore {
  struct Block {
    LargeVector<char> bytes;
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

  ChunkStore(PartitionRange range, std::size_t memory, std::string spill_folder, std::uint32_t most_files);
  ~ChunkStore();

  [[nodiscard]] PartitionRange range() const { return range_; }

  // At the limit the caller spills older chunks, or waits for a thread that is doing so. Only drafts can exceed it.
  [[nodiscard]] Draft allocate(std::size_t bytes);
  void add(Label label, Draft draft);

  // The rest are for after the last add(), and these two for before any partition is read.
  void seal();
  void spill_down_to(std::size_t memory);

  [[nodiscard]] std::size_t memory_held() const { return held_; }
  [[nodiscard]] Volume volume(std::uint32_t partition) const { return volumes_[partition - range_.first]; }
  [[nodiscard]] Volume spilled(std::uint32_t partition) const { return spilled_.volume(partition - range_.first); }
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

  std::mutex mutex_;  // guards what follows
  std::condition_variable spill_ended_;
  std::list<Block> blocks_;               // oldest first
  std::vector<LargeVector<char>> spare_;  // spilled, and kept because fresh memory costs page faults
  std::size_t held_ = 0;                  // in both, and in the blocks being spilled
  int spills_under_way_ = 0;

  std::vector<Chunk> resident_;  // once sealed, in input order
  std::vector<Volume> volumes_;
};

}  // namespace fanfold::shuffle
