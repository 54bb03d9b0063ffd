#pragma once

#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>
#include <vector>

namespace fanfold {

// Memory for std::free, on huge pages if it is large enough. Throws JobError if it cannot be had.
[[nodiscard]] void* allocate_large(std::size_t bytes);

template <class T>
struct LargeAllocator {
  using value_type = T;

  LargeAllocator() = default;
  template <class Other>
  LargeAllocator(const LargeAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_large(count * sizeof(T))); }
  void deallocate(T* block, std::size_t /*count*/) { std::free(static_cast<void*>(block)); }
  void construct(T* place) { new (static_cast<void*>(place)) T; }
  bool operator==(const LargeAllocator&) const = default;
};

// A vector for bulk data: resize() leaves plain values uninitialised, and few page faults are paid to fill it.
template <class T>
using LargeVector = std::vector<T, LargeAllocator<T>>;

// Hands out 8-byte aligned memory that never moves, and is freed all at once. One thread uses it at a time.
class Slab {
 public:
  [[nodiscard]] char* allocate(std::size_t bytes) {
    bytes = (bytes + 7) & ~std::size_t{7};
    if (bytes > room_) add_block(bytes);
    room_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }

 private:
  void add_block(std::size_t least_bytes);

  std::vector<LargeVector<char>> blocks_;
  char* next_ = nullptr;
  std::size_t room_ = 0;
};

}  // namespace fanfold
