#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "shuffle/device/runtime.h"

namespace fanfold::shuffle::device {

// Hands out parts of a few large allocations, since CUDA's own take milliseconds and stop every stream. Any threads
// may use it at once.
class Pool {
  struct GiveBack {
    void operator()(char* part) const { pool->give_back(part, bytes); }

    Pool* pool;
    std::size_t bytes;
  };

 public:
  // Must not outlive the pool, nor be dropped while a stream may still use it.
  using Block = std::unique_ptr<char, GiveBack>;
  // What is kept for long comes from the top, so that it does not break up the room for work.
  enum class End : bool { bottom, top };

  // Of device memory, all of which is allocated at once. Throws Failure if the GPU has not that much.
  Pool(Runtime& runtime, std::size_t bytes);
  // Of pinned memory, which grows as needed.
  explicit Pool(Runtime& runtime) : runtime_(runtime), kind_(Memory::pinned) {}
  ~Pool();

  // Null if there is no room on the device. Throws Failure if the host can pin no more.
  [[nodiscard]] Block take(std::size_t bytes, End end = End::bottom);
  // Releases the pinned memory that is not in use.
  void trim();

  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] std::size_t largest_free();
  [[nodiscard]] std::size_t peak();

 private:
  struct Slab {
    char* memory;
    std::size_t bytes;
    std::map<char*, std::size_t> free;
  };

  void add_slab(std::size_t bytes);
  void drop_unused_slabs();
  char* carve(std::size_t bytes, End end);
  void give_back(char* part, std::size_t bytes) noexcept;

  Runtime& runtime_;
  Memory kind_;
  std::size_t capacity_ = 0;  // of device memory
  std::mutex mutex_;          // guards what follows
  std::list<Slab> slabs_;
  std::size_t used_ = 0;
  std::size_t peak_ = 0;
};

// Pinned memory straight from the runtime. Throws Failure if the host can pin no more.
[[nodiscard]] char* pin(Runtime& runtime, std::size_t bytes);

}  // namespace fanfold::shuffle::device
