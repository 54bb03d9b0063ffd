#include "matrix/arena.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/memory.h"
#include "base/room.h"

namespace fanfold::arena {
namespace {

constexpr std::size_t kSmallestBlock = 256;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kMostBytesKept = std::size_t{256} << 20;
constexpr unsigned kStepBits = 2;  // four sizes per doubling waste at most a fifth of a block
constexpr std::size_t kSizeClasses = std::size_t{64} << kStepBits;

struct SizeClass {
  std::size_t index;
  std::size_t bytes;
};

SizeClass size_class(std::size_t bytes) {
  if (bytes <= kSmallestBlock) return {0, kSmallestBlock};
  const unsigned shift = static_cast<unsigned>(std::bit_width(bytes - 1)) - 1 - kStepBits;
  const std::size_t steps = ((bytes - 1) >> shift) + 1;
  return {(std::size_t{shift} << kStepBits) + steps, steps << shift};
}

struct FreeBlock {
  FreeBlock* next;
};

// Trivially destructible, so that using it costs no initialisation check.
struct FreeLists {
  std::array<FreeBlock*, kSizeClasses> heads;
  std::size_t room;  // zero until the thread has arranged to clean up, and again once it has
};
constinit thread_local FreeLists free_lists{};

void drop_free_blocks() {
  for (FreeBlock*& head : free_lists.heads) {
    while (head != nullptr) std::free(std::exchange(head, head->next));
  }
}

struct ThreadCleanup {
  ThreadCleanup() { free_lists.room = kMostBytesKept; }
  ~ThreadCleanup() {
    drop_free_blocks();
    free_lists.room = 0;
  }
};

void arrange_cleanup() { thread_local const ThreadCleanup cleanup; }

// Of its `bytes`, only the `used` are ever written. A block too large to be kept is held until it is released.
[[gnu::noinline]] void* allocate_new(std::size_t bytes, std::size_t used) {
  arrange_cleanup();
  const bool is_held = bytes > kMostBytesKept;
  is_held ? hold_room(used) : require_room(used);
  const bool huge = bytes >= 2 * kHugePage;
  void* block = nullptr;
  if (posix_memalign(&block, huge ? kHugePage : kAlignment, bytes) != 0) {
    if (is_held) release_room(used);
    fail<JobError>("{} for another {}: the system refuses it; see `ulimit -v`", kNotEnoughMemory, size_text(used));
  }
  if (huge) madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

}  // namespace

void* allocate(std::size_t bytes) {
  const SizeClass size = size_class(bytes);
  void* block = free_lists.heads[size.index];
  if (block == nullptr) {
    block = allocate_new(size.bytes, bytes);
    ASAN_POISON_MEMORY_REGION(block, size.bytes);
  } else {
    free_lists.heads[size.index] = static_cast<FreeBlock*>(block)->next;
    free_lists.room += size.bytes;
  }
  ASAN_UNPOISON_MEMORY_REGION(block, std::max(bytes, sizeof(FreeBlock)));
  return block;
}

void release(void* block, std::size_t bytes) noexcept {
  const SizeClass size = size_class(bytes);
  if (size.bytes > free_lists.room) {
    std::free(block);
    if (size.bytes > kMostBytesKept) release_room(bytes);
    return;
  }
  free_lists.room -= size.bytes;
  free_lists.heads[size.index] = new (block) FreeBlock{free_lists.heads[size.index]};
  ASAN_POISON_MEMORY_REGION(static_cast<FreeBlock*>(block) + 1, size.bytes - sizeof(FreeBlock));
}

void keep_at_most(std::size_t bytes) {
  arrange_cleanup();
  drop_free_blocks();
  free_lists.room = std::min(bytes, kMostBytesKept);
}

}  // namespace fanfold::arena
