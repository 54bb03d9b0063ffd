#include "jobs/common/elastic.h"

#include <future>

#include "base/control_scope.h"
#include "base/parallel.h"
#include "fanfold/trace.h"
#include "jit/kernel_sources.h"
#include "jobs/common/job_trace.h"
#include "jobs/elastic/root_part.h"
#include "jobs/elastic/runner_part.h"
#include "net/gang/state.h"
#include "net/in_process.h"
#include "trace/record/recording.h"

namespace fanfold::jobs {
namespace {

const trace::Name kWaitForRanks("wait for ranks", FANFOLD_TRACE_WAITING);

struct Job {
  const RankSetup& setup;
  const RunnerOptions& options;
  FunctionRef<void(ElasticRoot&)> root;
  RunnerJob runner;
};

void be_runner(const Job& job, net::Transport& transport, RunnerPart::Setup setup) {
  RunnerPart part(transport, std::move(setup));
  std::optional<Welcome> welcome = part.wait_for_welcome();
  if (!welcome) return;
  if (job.setup.gang != nullptr) welcome->runners_on_host = job.setup.gang->state().neighbours.on_host;
  part.run(*welcome, job.runner);
}

// The root mostly waits, so it gets a thread beside those of its own runner.
void be_root(const Job& job, net::Transport& transport, net::DrivenTransport* elastic,
             std::optional<JobAddress> address) {
  RootPart root(transport, job.setup, job.options, std::move(address));
  std::future<void> outcome = std::async(std::launch::async, [&, &control = job_control()] {
    const ControlScope scope(control);
    try {
      run_with_threads(threads_of(job.setup), [&] {
        fanfold_trace_thread_role("root");
        job.root(root);
      });
    } catch (...) {
      root.end();
      throw;
    }
    root.end();
  });
  std::exception_ptr own_failure;
  try {
    be_runner(job, transport, {elastic});
  } catch (...) {
    own_failure = std::current_exception();
    root.interrupt(own_failure);
  }
  const trace::Scope waiting(kWaitForRanks);
  outcome.get();
  if (own_failure) std::rethrow_exception(own_failure);
}

void take_fixed_part(const Job& job, net::Transport& transport) {
  transport.rank() == 0 ? be_root(job, transport, nullptr, {}) : be_runner(job, transport, {});
}

void check(const Job& job, int ranks) {
  if (!job.options.job_file.empty()) return JobFile::check_room(job.options.job_file);
  if (!job.options.root_works && ranks == 1)
    fail<InputError>("with --root-works off, nothing would do the work; add --job-file or --ranks");
}

void run_in_elastic_gang(const Job& job) {
  Gang& gang = *job.setup.gang;
  Gang::State& state = gang.state();
  net::DrivenTransport& transport = *state.transport;
  state.loosen();
  const bool is_root = gang.rank() == 0;
  const auto traced = [&] {
    trace::set_clock_offset(state.neighbours.clock_offset);
    const jit::SharedKernels kernels(transport, jit::SharedKernels::kPatienceWithRunners);
    if (!is_root) return be_runner(job, transport, {&transport, nullptr, state.options.when_stuck});
    check(job, gang.ranks());
    be_root(job, transport, &transport, JobAddress{gang.root_address(), state.options.secret, state.options.network});
  };
  try {
    run_with_threads(threads_of(job.setup), [&] {
      run_traced(job.setup.job, job.setup.trace, traced, {gang.rank(), is_root ? nullptr : "runner"});
    });
  } catch (const std::exception& error) {
    transport.leave({false, error.what()});
    throw;
  }
  transport.leave({});
}

void run_in_rigid_gang(const Job& job) {
  run_on_ranks(job.setup, [&](const JobRank& rank) {
    if (!job.options.job_file.empty()) {
      const bool is_mpi = job.setup.gang->state().options.transport == GangOptions::Transport::mpi;
      fail<InputError>("--job-file cannot be used {}, where the set of runners is fixed",
                       is_mpi ? "under MPI" : "in a gang that is not elastic");
    }
    check(job, rank.all.ranks());
    take_fixed_part(job, rank.all.transport());
  });
}

// Runners in other processes could not reach ranks that are threads, so these become one.
void run_in_own_gang(const Job& job) {
  Gang gang({.ranks = 1, .secret = Gang::make_secret(), .network = job.options.network, .elastic = true});
  gang.connect();
  RankSetup setup = job.setup;
  setup.gang = &gang;
  RunnerOptions options = job.options;
  options.root_works = options.root_works || setup.ranks > 1;
  run_in_elastic_gang({setup, options, job.root, job.runner});
}

void run_as_threads(const Job& job) {
  check(job, job.setup.ranks);
  run_with_threads(job.setup.threads, [&] {
    run_traced(job.setup.job, job.setup.trace, [&] {
      std::optional<trace::Scope> waiting;
      if (job.setup.ranks > 1) waiting.emplace(kWaitForRanks);
      net::run_in_process(job.setup.ranks, [&](net::Transport& transport) { take_fixed_part(job, transport); });
    });
  });
}

}  // namespace

void run_elastic(const RankSetup& setup, const RunnerOptions& options, FunctionRef<void(ElasticRoot&)> root_job,
                 RunnerJob runner_job) {
  const Job job{setup, options, root_job, runner_job};
  if (setup.gang != nullptr)
    return setup.gang->state().is_elastic() ? run_in_elastic_gang(job) : run_in_rigid_gang(job);
  options.job_file.empty() ? run_as_threads(job) : run_in_own_gang(job);
}

}  // namespace fanfold::jobs
