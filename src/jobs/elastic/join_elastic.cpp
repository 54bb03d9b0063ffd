// The side of a process that joins a job. It needs no compiler, so that a small library can hold it.
#include <thread>

#include "base/control_scope.h"
#include "base/parallel.h"
#include "jobs/common/elastic.h"
#include "jobs/common/job_trace.h"
#include "jobs/elastic/job_file.h"
#include "jobs/elastic/runner_part.h"
#include "net/build_identity.h"
#include "net/channels.h"
#include "net/gang/hosts.h"
#include "net/rendezvous/membership.h"
#include "net/rendezvous/refusal.h"
#include "net/ucx/ucx_transport.h"
#include "trace/record/recording.h"

namespace fanfold::jobs {
namespace {

bool is_leaving(const JoinSetup& setup) { return setup.leaving != nullptr && *setup.leaving; }

std::unique_ptr<net::DrivenTransport> knock(const JoinSetup& setup, const JobAddress& address) {
  GangOptions options{.secret = address.secret, .root = address.root, .network = address.network};
  options.while_waiting = [&] {
    if (is_leaving(setup)) throw JobError("the runner is leaving");
  };
  return net::join_over_ucx(options, setup.is_library ? net::version_identity() : net::build_identity());
}

// Null if the runner is to leave first, or the job is over. It may not have begun, or not take runners yet.
std::unique_ptr<net::DrivenTransport> connect_to_address(const JoinSetup& setup) {
  net::load_ucx();
  std::string trouble;
  for (auto pause = net::kSetupTick / 8; !is_leaving(setup); pause = std::min(2 * pause, 3 * net::kSetupTick)) {
    if (setup.has_ended()) fail<JobError>("it has ended{}", trouble);
    try {
      return knock(setup, *setup.address);
    } catch (const net::Refusal& refusal) {
      trouble = text(", and {}", refusal.what());
    } catch (const JobError&) {
      trouble.clear();
    }
    std::this_thread::sleep_for(pause);
  }
  return nullptr;
}

// Null if the runner is to leave first. The file is read again and again, since a new job may replace a dead one's.
std::unique_ptr<net::DrivenTransport> connect(const JoinSetup& setup) {
  if (!(setup.wait >= 0 && setup.wait <= 1e9)) fail<InputError>("--wait takes a number of seconds, not {}", setup.wait);
  const net::Deadline deadline = net::deadline_after(setup.wait);
  while (true) {
    std::string trouble = text("there is no job file `{}`: its job has ended, or has not started", setup.job_file);
    if (const std::optional<JobAddress> address = read_job_file(setup.job_file)) {
      net::load_ucx();  // whose absence is no sign that the job has ended
      try {
        return knock(setup, *address);
      } catch (const JobError& error) {
        trouble = text("the job of `{}` has ended, or cannot be reached at {}: {}", setup.job_file, address->root,
                       error.what());
      }
    }
    throw_if_cancelled();
    if (is_leaving(setup)) return nullptr;
    if (net::Deadline::clock::now() >= deadline) throw JobError(trouble);
    std::this_thread::sleep_for(net::kSetupTick / 2);
  }
}

void take_part(const JoinSetup& setup, net::DrivenTransport& transport,
               FunctionRef<RunnerJob(std::string_view)> job_of) {
  const std::string host = net::Site::here().host;
  transport.send(0, net::channels::kClocks, net::WireWriter().put(ToRoot::hello).put_text(host).take());
  RunnerPart part(transport, {&transport, setup.leaving, setup.when_stuck});
  std::optional<Welcome> welcome = part.wait_for_welcome();
  if (!welcome) return;
  const RunnerJob job = job_of(welcome->job);
  const std::int64_t clock_offset = host == welcome->root_host ? 0 : part.measure_clock_offset();
  if (setup.change_pollers) setup.change_pollers(welcome->pollers);

  TraceOptions trace = setup.trace;
  if (trace.folder.empty()) trace.folder = welcome->trace_folder;
  const auto traced = [&] {
    trace::set_clock_offset(clock_offset);
    part.run(*welcome, job);
  };
  const auto whole = [&] {
    run_traced(welcome->job.c_str(), trace, traced, {transport.rank(), "runner", welcome->trace_zero});
  };
  setup.is_library ? whole() : run_with_threads(setup.threads, whole);
}

}  // namespace

void join_elastic(const JoinSetup& setup, FunctionRef<RunnerJob(std::string_view job)> job_of) {
  const std::unique_ptr<net::DrivenTransport> transport = setup.address ? connect_to_address(setup) : connect(setup);
  if (!transport) return;
  try {
    take_part(setup, *transport, job_of);
  } catch (const std::exception& error) {
    transport->leave({false, error.what()});
    throw;
  }
  transport->leave({});
}

}  // namespace fanfold::jobs
