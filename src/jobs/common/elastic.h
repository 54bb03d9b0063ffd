#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "base/function_ref.h"
#include "fanfold/runners.h"
#include "jobs/common/ranks.h"
#include "jobs/elastic/job_file.h"

// Jobs with a root that hands out tasks, and runners that may join, leave or be killed. Their transports report a lost
// runner as an event and go on, and reach runners that joined later, whose ranks are ranks() and above.
namespace fanfold::jobs {

// Makes the root's folder the working one of this whole process, or says why it could not.
using EnterFolder = std::function<std::error_code(const std::string& folder)>;
std::error_code change_folder(const std::string& folder);

struct RunnerPlace {
  net::Transport& transport;
  const std::atomic<bool>& leaving;  // set when this runner is asked to leave
  PollerOptions pollers;
  int runners_on_host = 1;  // which divide the default memory, as far as is known
  // Set once the job has ended or its root is lost. Long work should then end by throwing anything.
  const std::atomic<bool>* abandoned = nullptr;
  EnterFolder enter_folder = change_folder;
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

// Rank 0 runs `root_job`, and the other ranks of `setup` run `runner_job`, as do the runners that join. The set of
// runners is fixed, and the loss of one fails the job, if they are threads or their gang is not elastic.
void run_elastic(const RankSetup& setup, const RunnerOptions& options, FunctionRef<void(ElasticRoot&)> root_job,
                 RunnerJob runner_job);

// Joins the job of a job file as one more runner. `job_of` gives the runner's part for the job's name, or throws.
struct JoinSetup {
  std::string job_file;
  int threads = 0;
  TraceOptions trace;  // by default the root's
  const std::atomic<bool>* leaving = nullptr;
  double wait = 5;  // seconds for the job file to appear, and to name a job that is running
  std::function<void(PollerOptions&)> change_pollers;  // which are the root's otherwise
  // A library is another build than the program that it joins, so only their versions must agree. Its job runs on the
  // calling thread, and not within run_with_threads.
  bool is_library = false;
  std::function<void(std::exception_ptr)> when_stuck;  // as in GangOptions
  EnterFolder enter_folder = change_folder;
  // In place of the job file and `wait`: where the job will be, and whether it is no use waiting for it any longer.
  std::optional<JobAddress> address;
  std::function<bool()> has_ended;
};
// Returns when the job has ended or the runner has left. Throws InputError for a bad job file or if it is refused, and
// JobError if the job is not running or its root is lost. It installs no signal handler and never ends the process.
void join_elastic(const JoinSetup& setup, FunctionRef<RunnerJob(std::string_view job)> job_of);

}  // namespace fanfold::jobs
