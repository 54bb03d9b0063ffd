#include "jobs/common/kernel_statistics.h"

#include <set>

#include "base/error.h"
#include "jit/kernel_cache.h"
#include "net/wire.h"

namespace fanfold::jobs {

std::string kernels_of_job(const JobRank& rank) {
  if (rank.ranks_in_process == rank.all.ranks()) return "";
  const jit::KernelCache& cache = jit::KernelCache::shared();
  net::WireWriter own;
  own.put(cache.counts());
  for (const std::string& key : cache.keys()) own.put_text(key);
  const std::vector<net::Buffer> reports = rank.all.gather(0, own.bytes());
  if (!rank.is_root()) return "";

  std::int64_t compiled = 0;
  std::int64_t received = 0;
  std::int64_t loaded = 0;
  std::set<std::string_view> distinct;
  for (net::Rank from = 0; from < rank.all.ranks(); ++from) {
    net::WireReader reader(net::view_of(reports[from]), from);
    const auto counts = reader.get<jit::KernelCache::Counts>();
    compiled += counts.compiled;
    received += counts.received;
    loaded += counts.loaded;
    while (reader.left() > 0) distinct.insert(reader.get_text());
  }
  return text("kernels on {} ranks: {} distinct, {} compiled, {} received from another rank, {} loaded from disk\n",
              rank.all.ranks(), distinct.size(), compiled, received, loaded);
}

}  // namespace fanfold::jobs
