#include "jobs/common/ranks.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "fanfold/trace.h"
#include "jit/kernel_sources.h"
#include "jobs/common/job_trace.h"
#include "net/gang/state.h"
#include "net/in_process.h"
#include "trace/record/recording.h"

namespace fanfold::jobs {
namespace {

const trace::Name kWaitForRanks("wait for ranks", FANFOLD_TRACE_WAITING);

using Job = FunctionRef<void(const JobRank&)>;

void run_rank(Job job, net::Transport& transport, int in_process, int on_host, const std::atomic<bool>& failed) {
  net::Collectives all(transport);
  job({all, in_process, on_host, failed});
}

void run_in_gang(const RankSetup& setup, Job job) {
  Gang::State& gang = setup.gang->state();
  const net::Neighbours& neighbours = gang.neighbours;
  gang.run([&](net::Transport& transport, const std::atomic<bool>& failed) {
    if (setup.ranks != 1) fail<InputError>("a rank of a gang cannot be divided into {} more", setup.ranks);
    const auto traced = [&] {
      trace::set_clock_offset(neighbours.clock_offset);
      const jit::SharedKernels kernels(transport);
      run_rank(job, transport, 1, neighbours.on_host, failed);
    };
    run_with_threads(threads_of(setup), [&] { run_traced(setup.job, setup.trace, traced, {transport.rank()}); });
  });
}

void run_as_threads(const RankSetup& setup, Job job) {
  const trace::Scope waiting(kWaitForRanks);
  const trace::Name whole(setup.job);
  std::exception_ptr cause;
  net::run_in_process(setup.ranks, [&](net::MailboxTransport& shared) {
    if (fanfold_trace_enabled() != 0) fanfold_trace_thread_role(text("rank {}", shared.rank()).c_str());
    net::Supervisor supervisor(shared, {});
    try {
      supervisor.run([&](net::Transport& transport, const std::atomic<bool>& failed) {
        const trace::Scope part(whole, shared.rank());
        run_rank(job, transport, setup.ranks, setup.ranks, failed);
      });
    } catch (const Error&) {
      if (shared.rank() == 0) cause = std::current_exception();
    }
  });
  if (cause) std::rethrow_exception(cause);
}

void run_alone(Job job) {
  const std::atomic<bool> failed = false;
  net::run_in_process(1, [&](net::Transport& transport) { run_rank(job, transport, 1, 1, failed); });
}

}  // namespace

int threads_of(const RankSetup& setup) {
  if (setup.threads > 0) return setup.threads;
  const net::Neighbours neighbours = setup.gang != nullptr ? setup.gang->state().neighbours : net::Neighbours();
  return std::max(1, (available_cpus() + neighbours.place_on_cpus) / neighbours.on_same_cpus);
}

void run_on_ranks(const RankSetup& setup, Job job) {
  if (setup.gang != nullptr) {
    run_in_gang(setup, job);
    return;
  }
  run_with_threads(setup.threads, [&] {
    run_traced(setup.job, setup.trace, [&] { setup.ranks == 1 ? run_alone(job) : run_as_threads(setup, job); });
  });
}

}  // namespace fanfold::jobs
