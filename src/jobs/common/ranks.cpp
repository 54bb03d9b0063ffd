#include "jobs/common/ranks.h"

#include "base/parallel.h"
#include "jobs/common/job_trace.h"
#include "net/in_process.h"

namespace fanfold::jobs {

void run_on_ranks(const RankSetup& setup, FunctionRef<void(const JobRank&)> job) {
  std::atomic<bool> failed = false;
  const auto run_rank = [&](net::Transport& transport) {
    net::Collectives all(transport);
    job({all, setup.ranks, setup.ranks, failed});
  };
  run_with_threads(setup.threads, [&] {
    run_traced(setup.job, setup.trace, [&] { net::run_in_process(setup.ranks, run_rank, &failed); });
  });
}

}  // namespace fanfold::jobs
