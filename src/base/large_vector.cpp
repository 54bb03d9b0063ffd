#include "base/large_vector.h"

#include <sys/mman.h>

#include <cstdlib>

#include "base/error.h"

namespace fanfold {
namespace {

// From this size on blocks are mapped, since malloc might keep them once freed and so break a memory limit.
constexpr std::size_t kHugePage = std::size_t{2} << 20;

// Linux aligns a mapping to huge pages if its length is a multiple of theirs.
std::size_t mapped_length(std::size_t bytes) { return (bytes + kHugePage - 1) / kHugePage * kHugePage; }

}  // namespace

void* allocate_large(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  void* block = nullptr;
  if (bytes < kHugePage) {
    if (posix_memalign(&block, kCacheLine, bytes) == 0) return block;
  } else {
    block = mmap(nullptr, mapped_length(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block != MAP_FAILED) {
      madvise(block, bytes, MADV_HUGEPAGE);
      return block;
    }
  }
  fail<JobError>("not enough memory for another {} MiB", bytes >> 20U);
}

void release_large(void* block, std::size_t bytes) noexcept {
  if (bytes < kHugePage) {
    std::free(block);
  } else {
    munmap(block, mapped_length(bytes));
  }
}

}  // namespace fanfold
