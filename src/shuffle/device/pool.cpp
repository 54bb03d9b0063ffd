#include "shuffle/device/pool.h"

#include <algorithm>

namespace fanfold::shuffle::device {
namespace {

constexpr std::size_t kLeastPinnedSlab = std::size_t{1} << 20;

std::string in_mib(std::size_t bytes) { return std::to_string((bytes + (1U << 19)) >> 20) + " MiB"; }

}  // namespace

char* pin(Runtime& runtime, std::size_t bytes) {
  char* memory = runtime.allocate(Memory::pinned, bytes);
  if (memory == nullptr) throw Failure("cannot pin " + in_mib(bytes) + " more of the host's memory; lower --memory");
  return memory;
}

Pool::Pool(Runtime& runtime, std::size_t bytes)
    : runtime_(runtime), kind_(Memory::device), capacity_(bytes / kAlignment * kAlignment) {
  add_slab(capacity_);
}

Pool::~Pool() {
  for (const Slab& slab : slabs_) runtime_.release(kind_, slab.memory);
}

void Pool::add_slab(std::size_t bytes) {
  char* memory = kind_ == Memory::pinned ? pin(runtime_, bytes) : runtime_.allocate(kind_, bytes);
  if (memory == nullptr) {
    throw Failure("cannot have " + in_mib(bytes) + " of " + runtime_.name() + ", which has " +
                  in_mib(runtime_.free_bytes()) + " free; lower --device-memory");
  }
  slabs_.push_back({memory, bytes, {{memory, bytes}}});
}

void Pool::drop_unused_slabs() {
  slabs_.remove_if([&](const Slab& slab) {
    const bool is_unused = !slab.free.empty() && slab.free.begin()->second == slab.bytes;
    if (is_unused) runtime_.release(kind_, slab.memory);
    return is_unused;
  });
}

void Pool::trim() {
  const std::scoped_lock lock(mutex_);
  if (kind_ == Memory::pinned) drop_unused_slabs();
}

char* Pool::carve(std::size_t bytes, End end) {
  const auto fits = [&](const auto& gap) { return gap.second >= bytes; };
  for (Slab& slab : slabs_) {
    if (end == End::top) {
      const auto gap = std::find_if(slab.free.rbegin(), slab.free.rend(), fits);
      if (gap == slab.free.rend()) continue;
      char* part = gap->first + (gap->second -= bytes);
      if (gap->second == 0) slab.free.erase(part);
      return part;
    }
    const auto gap = std::find_if(slab.free.begin(), slab.free.end(), fits);
    if (gap == slab.free.end()) continue;
    const auto [part, room] = *gap;
    if (room > bytes) slab.free.emplace(part + bytes, room - bytes);
    slab.free.erase(gap);
    return part;
  }
  return nullptr;
}

Pool::Block Pool::take(std::size_t bytes, End end) {
  bytes = std::max<std::size_t>(bytes, 1);
  std::unique_lock lock(mutex_);
  char* part = carve(aligned(bytes), end);
  if (part == nullptr && kind_ == Memory::pinned) {
    drop_unused_slabs();
    // With some to spare, because the next batch may be a little larger.
    add_slab(aligned(std::max(bytes + (bytes / 8), kLeastPinnedSlab)));
    part = carve(aligned(bytes), end);
  }
  if (part == nullptr) return {};
  used_ += aligned(bytes);
  peak_ = std::max(peak_, used_);
  lock.unlock();
  runtime_.lend(part, bytes);
  return {part, {this, aligned(bytes)}};
}

void Pool::give_back(char* part, std::size_t bytes) noexcept {
  runtime_.take_back(part);
  const std::scoped_lock lock(mutex_);
  used_ -= bytes;
  const auto holds_it = [&](const Slab& slab) { return part >= slab.memory && part < slab.memory + slab.bytes; };
  std::map<char*, std::size_t>& free = std::find_if(slabs_.begin(), slabs_.end(), holds_it)->free;
  if (const auto above = free.extract(part + bytes)) bytes += above.mapped();
  const auto next = free.lower_bound(part);
  if (next != free.begin() && std::prev(next)->first + std::prev(next)->second == part) {
    std::prev(next)->second += bytes;
  } else {
    free.emplace(part, bytes);
  }
}

std::size_t Pool::largest_free() {
  const std::scoped_lock lock(mutex_);
  std::size_t largest = 0;
  for (const Slab& slab : slabs_) {
    for (const auto& gap : slab.free) largest = std::max(largest, gap.second);
  }
  return largest;
}

std::size_t Pool::peak() {
  const std::scoped_lock lock(mutex_);
  return peak_;
}

}  // namespace fanfold::shuffle::device
