#pragma once

#include <atomic>
#include <string_view>

#include "base/function_ref.h"
#include "fanfold/runners.h"
#include "jobs/common/ranks.h"

// Jobs with a root that hands out tasks, and runners that may join, leave or be killed. Their transports report a lost
// runner as an event and go on, and reach runners that joined later, whose ranks are ranks() and above.
namespace fanfold::jobs {

struct RunnerPlace {
  net::Transport& transport;
  const std::atomic<bool>& leaving;  // set when this runner is asked to leave
  PollerOptions pollers;
  int runners_on_host = 1;  // which divide the default memory, as far as is known
};

// A runner's whole part in a job, within run_with_threads and the trace. `brief` is all that it knows of the job.
using RunnerJob = FunctionRef<void(const RunnerPlace& place, std::string_view brief)>;

class ElasticRoot {
 public:
  virtual ~ElasticRoot() = default;

  [[nodiscard]] virtual net::Transport& transport() = 0;
  // Whether there can ever be a runner in another process.
  [[nodiscard]] virtual bool may_have_others() const = 0;
  // Starts the runners, the root's own too, and writes the job file. Call it once, when all that can be checked has
  // been, and then serve them with a tasks::Server.
  virtual void start_runners(std::string_view brief) = 0;
};

// Rank 0 runs `root_job`, and the other ranks of `setup` run `runner_job`, as do the runners that join.
void run_elastic(const RankSetup& setup, const RunnerOptions& options, FunctionRef<void(ElasticRoot&)> root_job,
                 RunnerJob runner_job);

// Joins the job of a job file as one more runner. `job_of` gives the runner's part for the job's name, or throws.
struct JoinSetup {
  std::string job_file;
  int threads = 0;
  TraceOptions trace;  // by default the root's
  const std::atomic<bool>* leaving = nullptr;
};
void join_elastic(const JoinSetup& setup, FunctionRef<RunnerJob(std::string_view job)> job_of);

}  // namespace fanfold::jobs
