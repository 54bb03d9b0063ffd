#include "tasks/states/buffer_pool.h"

#include <algorithm>

#include "base/memory.h"

namespace fanfold::tasks {
namespace {

// malloc reuses smaller blocks by itself.
constexpr std::size_t kLeastBytes = 128 * kKiB;

}  // namespace

net::Buffer BufferPool::take(std::size_t bytes) {
  net::Buffer buffer;
  if (bytes >= kLeastBytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::find_if(spare_.rbegin(), spare_.rend(), [&](const net::Buffer& spare) {
      return bytes <= spare.capacity() && spare.capacity() - bytes <= bytes / 8;
    });
    if (found != spare_.rend()) {
      buffer = std::move(*found);
      spare_.erase(std::prev(found.base()));
    }
  }
  buffer.resize(bytes);
  return buffer;
}

void BufferPool::give(net::Buffer buffer) {
  if (buffer.capacity() < kLeastBytes) return;
  net::Buffer oldest;  // unmapped after the lock is released
  const std::scoped_lock lock(mutex_);
  spare_.push_back(std::move(buffer));
  if (spare_.size() <= most_buffers_) return;
  oldest = std::move(spare_.front());
  spare_.erase(spare_.begin());
}

StateStore::State BufferPool::share(net::Buffer buffer) {
  if (buffer.capacity() < kLeastBytes) return std::make_shared<const net::Buffer>(std::move(buffer));
  return {new net::Buffer(std::move(buffer)), [pool = weak_from_this()](net::Buffer* unused) {
            const std::unique_ptr<net::Buffer> owned(unused);
            if (const auto alive = pool.lock()) alive->give(std::move(*unused));
          }};
}

}  // namespace fanfold::tasks
