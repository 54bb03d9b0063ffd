#include "base/large_vector.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "base/room.h"

namespace fanfold {
namespace {

// From this size on blocks are mapped, since malloc might keep them once freed and so break a memory limit.
constexpr std::size_t kHugePage = std::size_t{2} << 20;

// Linux aligns a mapping to huge pages if its length is a multiple of theirs.
std::size_t mapped_length(std::size_t bytes) { return (bytes + kHugePage - 1) / kHugePage * kHugePage; }

// posix_memalign often cannot reuse what it gave out for the same size, so a heap of passing blocks would keep growing.
// The byte before the block says how far it lies from what malloc gave.
void* allocate_on_cache_line(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  auto* const start = static_cast<unsigned char*>(std::malloc(bytes + kCacheLine));
  if (start == nullptr) return nullptr;
  const std::size_t skipped = kCacheLine - (reinterpret_cast<std::uintptr_t>(start) % kCacheLine);
  start[skipped - 1] = static_cast<unsigned char>(skipped);
  return start + skipped;
}

void release_from_cache_line(unsigned char* block) {
  if (block != nullptr) std::free(block - block[-1]);
}

}  // namespace

void* allocate_large(std::size_t bytes) {
  if (bytes < kHugePage) {
    if (void* block = allocate_on_cache_line(bytes)) return block;
  } else {
    void* block = mmap(nullptr, mapped_length(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block != MAP_FAILED) {
      madvise(block, bytes, MADV_HUGEPAGE);
      return block;
    }
  }
  fail<JobError>("{} for another {} MiB", kNotEnoughMemory, bytes >> 20U);
}

void release_large(void* block, std::size_t bytes) noexcept {
  if (bytes < kHugePage) {
    release_from_cache_line(static_cast<unsigned char*>(block));
  } else {
    munmap(block, mapped_length(bytes));
  }
}

}  // namespace fanfold
