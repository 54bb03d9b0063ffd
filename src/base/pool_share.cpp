#include "base/pool_share.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>

#include <algorithm>
#include <memory>
#include <mutex>

namespace fanfold {
namespace {

struct Pool {
  void set_limit() {
    const int wanted = jobs > 0 || floor > tbb::info::default_concurrency() ? std::max(floor, most_asked) : 0;
    if (wanted == threads) return;
    threads = wanted;
    limit = wanted == 0 ? nullptr
                        : std::make_unique<tbb::global_control>(tbb::global_control::max_allowed_parallelism, wanted);
  }

  std::mutex mutex;
  int jobs = 0;
  int most_asked = 0;  // since there were no jobs
  int floor = 0;
  int threads = 0;  // of `limit`, without which TBB has its default
  std::unique_ptr<tbb::global_control> limit;
};

Pool& pool() {
  static Pool& only = *new Pool;  // a job may outlive `main`
  return only;
}

}  // namespace

PoolShare::PoolShare(int threads) {
  const std::scoped_lock lock(pool().mutex);
  ++pool().jobs;
  pool().most_asked = std::max(pool().most_asked, threads);
  pool().set_limit();
}

PoolShare::~PoolShare() {
  const std::scoped_lock lock(pool().mutex);
  if (--pool().jobs == 0) pool().most_asked = 0;
  pool().set_limit();
}

void keep_pool_at_least(int threads) {
  const std::scoped_lock lock(pool().mutex);
  pool().floor = std::max(pool().floor, threads);
  pool().set_limit();
}

}  // namespace fanfold
