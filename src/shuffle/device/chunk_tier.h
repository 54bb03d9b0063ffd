#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <string>

#include "shuffle/device/gpu.h"

namespace fanfold::shuffle::device {

// A chunk in device memory, with a copy of its table on the host.
struct DeviceChunk {
  std::int64_t first_label;
  std::int64_t end_label;
  std::string table;
  const char* memory;
  std::size_t bytes;
};

// The chunks that stay in a GPU's pool. Past a limit, or when work needs the room, the oldest go down to pinned host
// memory. A GPU has one at a time, and any threads may use it at once.
class ChunkTier {
 public:
  // Finds pinned memory for the chunk, spilling to disk if it must, and has `fill` write it. Threads call it at once.
  using Fill = std::function<void(char* pinned)>;
  using Spill = std::function<void(const DeviceChunk& chunk, const Fill& fill)>;

  struct Limits {
    std::size_t bytes;
    std::size_t table_bytes = SIZE_MAX;  // on the host
  };
  struct Resident {
    DeviceChunk chunk;
    Pool::Block block;
  };

  // While it lives the tier is empty, so that one piece of work has the whole pool. A sealed tier stays as it is.
  class Cleared {
   public:
    explicit Cleared(ChunkTier* tier);
    ~Cleared();

   private:
    ChunkTier* tier_;
  };

  ChunkTier(Gpu& gpu, Limits limits, Spill spill);
  ~ChunkTier();

  // Copies the chunk, on the stream that made it, into the pool or else straight to the host. It waits for the stream,
  // and never for device memory.
  void keep(DeviceChunk chunk, Workspace& space);
  // Returns false if there was nothing to spill, and otherwise once some memory has been freed.
  bool spill_oldest();

  // For after the last keep(). Spills until the pool has `room` in one piece, or is empty. Nothing moves afterwards.
  void seal(std::size_t room);
  [[nodiscard]] const std::list<Resident>& residents() const { return residents_; }
  [[nodiscard]] std::size_t table_bytes() const { return table_bytes_; }
  [[nodiscard]] std::uint64_t bytes_spilled() const { return bytes_spilled_; }

 private:
  void spill_first(std::unique_lock<std::mutex>& lock);
  void move_down(const DeviceChunk& chunk, Workspace& space);
  template <class Move>
  void in_transit(std::unique_lock<std::mutex>& lock, const Move& move);

  Gpu& gpu_;
  Limits limits_;
  Spill spill_;

  std::mutex mutex_;  // guards what follows
  std::condition_variable moved_;
  std::list<Resident> residents_;  // oldest first
  std::size_t bytes_ = 0;          // these two count those that are coming in, but not those that are leaving
  std::size_t table_bytes_ = 0;
  int moving_ = 0;
  bool is_cleared_ = false;
  bool is_sealed_ = false;
  std::uint64_t bytes_spilled_ = 0;
};

}  // namespace fanfold::shuffle::device
