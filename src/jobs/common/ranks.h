#pragma once

#include <atomic>

#include "base/function_ref.h"
#include "fanfold/trace_options.h"
#include "net/collectives.h"

namespace fanfold {
class Gang;
}

namespace fanfold::jobs {

struct RankSetup {
  const char* job;       // its name in a trace
  Gang* gang = nullptr;  // if this process is one rank of several
  int ranks = 1;         // without a gang: how many divide this process's threads
  int threads = 0;
  TraceOptions trace;
};

// Those of this process: as many as were asked for, or its share of the CPUs.
int threads_of(const RankSetup& setup);

// One rank's place in a job.
struct JobRank {
  [[nodiscard]] bool is_root() const { return all.rank() == 0; }

  net::Collectives& all;
  int ranks_in_process;  // which divide --memory
  int ranks_on_host;     // which divide the default memory
  // Set once another rank has failed or been lost. Long work should then end by throwing anything.
  const std::atomic<bool>& failed;
};

// Runs `job` as each rank that this process is, with its threads and its trace, and returns once all ranks have. If one
// throws or is lost, it throws the first cause on every rank, as the same class of error. A last line says "on rank 2",
// unless it is a mistake in the script or the input that rank 0 has met.
void run_on_ranks(const RankSetup& setup, FunctionRef<void(const JobRank&)> job);

}  // namespace fanfold::jobs
