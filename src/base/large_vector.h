#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace fanfold {

// A block that is large enough is on huge pages, and goes back to the system as soon as it is released. Throws JobError
// if it cannot be had.
[[nodiscard]] void* allocate_large(std::size_t bytes);
void release_large(void* block, std::size_t bytes) noexcept;

template <class T>
struct LargeAllocator {
  using value_type = T;

  LargeAllocator() = default;
  template <class Other>
  LargeAllocator(const LargeAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_large(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) { release_large(static_cast<void*>(block), count * sizeof(T)); }
  void construct(T* place) { new (static_cast<void*>(place)) T; }
  bool operator==(const LargeAllocator&) const = default;
};

// A vector for bulk data: resize() leaves plain values uninitialised, and few page faults are paid to fill it.
template <class T>
using LargeVector = std::vector<T, LargeAllocator<T>>;

// Gives `items` a new size and unspecified contents. If it must grow, it never holds the old memory and the new at
// once.
template <class T>
void resize_discarding(LargeVector<T>& items, std::size_t size) {
  if (size > items.capacity()) {
    items = LargeVector<T>();
    items.reserve(size + (size / 16));
  }
  items.resize(size);
}

}  // namespace fanfold
