#include "shuffle/device/twin_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace fanfold::shuffle::device {
namespace {

constexpr char kFresh = '\xA5';
constexpr char kFreed = '\xDD';
// Pools take large allocations, whose parts are poisoned as they are lent.
constexpr std::size_t kMostPoisoned = std::size_t{256} << 10;

thread_local int openings = 0;

// Threads start with no right to such a key. It is -1 where the CPU or the kernel has none.
int protection_key() {
  static const int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  return key;
}

struct Opened {
  Opened() { open_twin_memory(); }
  ~Opened() { close_twin_memory(); }
};

const char* name_of(Memory kind) { return kind == Memory::device ? "device" : "pinned"; }

}  // namespace

void open_twin_memory() {
  if (openings++ == 0 && protection_key() >= 0) pkey_set(protection_key(), 0);
}

void close_twin_memory() {
  if (--openings == 0 && protection_key() >= 0) pkey_set(protection_key(), PKEY_DISABLE_ACCESS);
}

bool is_twin_memory_open() { return openings > 0; }

std::size_t TwinMemory::free_bytes() {
  const std::scoped_lock lock(mutex_);
  return options_.device_bytes - device_bytes_used_;
}

char* TwinMemory::allocate(Memory kind, std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  const std::scoped_lock lock(mutex_);
  if (kind == Memory::device && bytes > options_.device_bytes - device_bytes_used_) return nullptr;
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  std::memset(mapped, kFresh, std::min(bytes, kMostPoisoned));
  if (kind == Memory::device) {
    device_bytes_used_ += bytes;
    const bool is_hidden = !options_.is_readable && protection_key() >= 0;
    if (is_hidden) pkey_mprotect(mapped, bytes, PROT_READ | PROT_WRITE, protection_key());
  }
  allocations_.emplace(static_cast<char*>(mapped), Allocation{kind, bytes});
  return static_cast<char*>(mapped);
}

std::size_t TwinMemory::release(Memory kind, char* memory) {
  const std::scoped_lock lock(mutex_);
  const auto found = allocations_.find(memory);
  if (found == allocations_.end() || found->second.kind != kind) {
    throw Failure(std::string("what was released is not an allocation of ") + name_of(kind) + " memory");
  }
  const std::size_t bytes = found->second.bytes;
  if (kind == Memory::device) device_bytes_used_ -= bytes;
  allocations_.erase(found);
  parts_.erase(parts_.lower_bound(memory), parts_.lower_bound(memory + bytes));
  munmap(memory, bytes);
  return bytes;
}

std::map<const char*, TwinMemory::Allocation>::iterator TwinMemory::allocation_at(const char* address) {
  auto found = allocations_.upper_bound(address);
  if (found == allocations_.begin()) return allocations_.end();
  --found;
  return address < found->first + found->second.bytes ? found : allocations_.end();
}

void TwinMemory::lend(char* part, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  const auto whole = allocation_at(part);
  if (whole == allocations_.end() || part + bytes > whole->first + whole->second.bytes) {
    throw Failure("a pool lent memory that it does not have");
  }
  const auto next = parts_.lower_bound(part);
  if ((next != parts_.end() && next->first < part + bytes) ||
      (next != parts_.begin() && std::prev(next)->first + std::prev(next)->second > part)) {
    throw Failure("a pool lent the same memory twice");
  }
  whole->second.has_parts = true;
  parts_.emplace(part, bytes);
  lock.unlock();
  const Opened opened;
  std::memset(part, kFresh, aligned(bytes));
}

std::size_t TwinMemory::take_back(char* part) {
  std::unique_lock lock(mutex_);
  const auto found = parts_.extract(part);
  lock.unlock();
  if (!found) throw Failure("a pool took back memory that it had not lent");
  const std::size_t bytes = found.mapped();
  const Opened opened;
  if (std::any_of(part + bytes, part + aligned(bytes), [](char byte) { return byte != kFresh; })) {
    throw Failure("something wrote beyond the end of " + std::to_string(bytes) + " bytes");
  }
  std::memset(part, kFreed, bytes);
  return bytes;
}

void TwinMemory::require(Memory kind, const void* memory, std::size_t bytes, const char* what) {
  if (bytes == 0) return;
  const auto* first = static_cast<const char*>(memory);
  const std::scoped_lock lock(mutex_);
  const auto whole = allocation_at(first);
  if (whole == allocations_.end() || whole->second.kind != kind) {
    throw Failure(std::string(what) + " must be " + name_of(kind) + " memory, but is " +
                  (whole == allocations_.end() ? "pageable" : name_of(whole->second.kind)));
  }
  const char* end = whole->first + whole->second.bytes;
  if (whole->second.has_parts) {
    const auto next = parts_.upper_bound(first);
    end = next == parts_.begin() ? first : std::max(first, std::prev(next)->first + std::prev(next)->second);
  }
  if (bytes > static_cast<std::size_t>(end - first)) {
    throw Failure(std::string(what) + " is out of bounds: it has " + std::to_string(bytes) + " bytes, of which " +
                  std::to_string(end - first) + " are in use");
  }
}

}  // namespace fanfold::shuffle::device
