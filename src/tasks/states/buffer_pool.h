#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "tasks/states/store.h"

namespace fanfold::tasks {

// A few large buffers that are no longer used, whose pages need no faults. Any thread may call any method.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  explicit BufferPool(std::size_t most_buffers) : most_buffers_(most_buffers) {}

  net::Buffer take(std::size_t bytes);
  void give(net::Buffer buffer);
  // The buffer comes back when its last user has done with it. The pool must be in a shared_ptr.
  StateStore::State share(net::Buffer buffer);

 private:
  std::size_t most_buffers_;
  std::mutex mutex_;
  std::vector<net::Buffer> spare_;
};

}  // namespace fanfold::tasks
