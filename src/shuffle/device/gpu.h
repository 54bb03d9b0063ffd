#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "shuffle/device/pool.h"

namespace fanfold::shuffle::device {

class ChunkTier;
class Workspace;

// A GPU's pools and streams, and the threads' turns at them. Each piece of work has a stream of its own, so one
// thread's copies overlap with another's kernels.
class Gpu {
 public:
  // Throws Failure if the GPU has not that much free.
  Gpu(Runtime& runtime, std::size_t pool_bytes) : runtime_(runtime), pool_(runtime, pool_bytes), pinned_(runtime) {}
  ~Gpu();

  [[nodiscard]] Runtime& runtime() { return runtime_; }
  [[nodiscard]] Pool& pool() { return pool_; }
  [[nodiscard]] Pool& pinned() { return pinned_; }

  // Does `work` beside other threads', spilling chunks to make room for it. If that is not enough it is begun again
  // once it is alone, so it must have no effect before its last allocation of device memory. Nothing waits for memory
  // while it holds any. Returns false if the work does not fit even alone. Calls must not nest.
  [[nodiscard]] bool run(const std::function<void(Workspace&)>& work);

 private:
  friend class ChunkTier;
  friend class Workspace;

  enum class Outcome { done, crowded, too_large };
  Outcome attempt(const std::function<void(Workspace&)>& work);
  Stream borrow_stream();
  void return_stream(Stream stream);

  Runtime& runtime_;
  Pool pool_;
  Pool pinned_;
  ChunkTier* tier_ = nullptr;  // while there is one

  std::mutex entrance_;  // held by one who waits to be alone, so that no others go in first
  std::shared_mutex room_;
  std::mutex streams_mutex_;
  std::vector<Stream> idle_streams_;
};

}  // namespace fanfold::shuffle::device
