#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "base/spill_file.h"
#include "shuffle/chunk.h"

namespace fanfold::shuffle {

struct LabelledExtent {
  Label label;
  Extent extent;
};

// Chunks on disk. Each of a few files holds a range of the partitions, so that its space comes back once those have
// been read. Chunks with adjoining labels are joined as they are written, which keeps reads long however many
// partitions there are, and the tables stay on disk with them. Any threads may use it at once.
class SpilledChunks {
 public:
  SpilledChunks(std::uint32_t partitions, std::string folder, std::uint32_t most_files);

  void write(std::vector<Chunk> chunks);

  // The rest are for after the last write().
  [[nodiscard]] Volume volume(std::uint32_t partition) const { return volumes_[partition]; }
  // Also has the disk start on the partitions that follow.
  void add_extents(std::uint32_t partition, std::vector<LabelledExtent>& extents);
  // Call it once for a partition, when its extents are no longer needed.
  void release(std::uint32_t partition);

 private:
  struct Shelf {
    struct Place {
      Label label;
      std::uint64_t offset;
    };

    PartitionRange range;
    std::shared_ptr<SpillFile> file;
    std::vector<Place> chunks;
    std::atomic<std::uint32_t> released = 0;
  };

  [[nodiscard]] std::size_t shelf_of(std::uint32_t partition) const;
  void write_joined(std::span<const Chunk> chunks, Shelf& shelf);
  void find_extents(std::uint32_t partition, const SpillFile& file, std::vector<LabelledExtent>& extents) const;
  void read_ahead(const std::stop_token& stop);
  [[nodiscard]] std::uint64_t bytes_read_ahead() const;

  std::string folder_;
  std::atomic<std::size_t> writes_ = 0;
  std::mutex mutex_;  // guards what follows while chunks are written, and afterwards the files and reading ahead
  std::vector<Shelf> shelves_;
  std::vector<Volume> volumes_;

  PartitionRange ahead_;  // the partitions after the last one asked for that have been read ahead
  std::condition_variable_any ahead_changed_;
  std::jthread reader_ahead_;
};

}  // namespace fanfold::shuffle
