#pragma once

namespace fanfold {

// TBB has one pool for the process, and obeys the least of the limits on it. Jobs that run at once therefore share a
// single limit, the greatest that any has asked for, and each keeps to its own threads by its arena.
class PoolShare {
 public:
  explicit PoolShare(int threads);
  PoolShare(const PoolShare&) = delete;
  PoolShare& operator=(const PoolShare&) = delete;
  ~PoolShare();
};

// For work that is too brief to take a share each time: from now on, no job's limit is lower than this.
void keep_pool_at_least(int threads);

}  // namespace fanfold
