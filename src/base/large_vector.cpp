#include "base/large_vector.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/error.h"

namespace fanfold {

void* allocate_large(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  constexpr std::size_t kCacheLine = 64;
  const bool huge = bytes >= kHugePage;
  void* block = nullptr;
  if (posix_memalign(&block, huge ? kHugePage : kCacheLine, bytes) != 0) {
    fail<JobError>("not enough memory for another {} MiB", bytes >> 20U);
  }
  if (huge) madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

void Slab::add_block(std::size_t least_bytes) {
  constexpr std::size_t kFirstBlock = std::size_t{1} << 20;
  constexpr std::size_t kMostDoublings = 6;
  room_ = std::max(least_bytes, kFirstBlock << std::min(blocks_.size(), kMostDoublings));
  next_ = blocks_.emplace_back(room_).data();
}

}  // namespace fanfold
