#include "fanfold/gang.h"

#include "net/gang/state.h"
#include "net/mpi/mpi_transport.h"
#include "net/rendezvous/secret.h"
#include "net/ucx/ucx_transport.h"

namespace fanfold {
namespace {

void check_timeout(double seconds, const char* flag) {
  if (!(seconds >= 0.1 && seconds <= 1e9)) fail<InputError>("{} takes 0.1 seconds or more, not {}", flag, seconds);
}

void check(const GangOptions& options) {
  check_timeout(options.setup_timeout, "--setup-timeout");
  check_timeout(options.rank_timeout, "--rank-timeout");
  if (options.transport == GangOptions::Transport::mpi) return;
  if (options.ranks < 1 || options.ranks > GangOptions::kMostRanks) {
    fail<InputError>("a job has from 1 to {} ranks, not {}", GangOptions::kMostRanks, options.ranks);
  }
  if (options.rank < 0 || options.rank >= options.ranks) {
    fail<InputError>("there is no rank {} among {}, which are numbered from 0", options.rank, options.ranks);
  }
  if (options.secret.size() < GangOptions::kLeastSecretBytes) {
    fail<InputError>("the job's secret must have at least {} characters", GangOptions::kLeastSecretBytes);
  }
}

}  // namespace

void Gang::State::run(net::Supervisor::Work work) {
  if (is_loose) fail<InputError>("an elastic gang runs only one job");
  if (!supervisor) fail<InputError>("the gang must be connected before it runs a job");
  ++jobs_begun;
  supervisor->run(work);
}

void Gang::State::loosen() {
  run([](net::Transport& /*transport*/, const std::atomic<bool>& /*failed*/) {});
  is_loose = true;
  supervisor.reset();
}

Gang::Gang(GangOptions options) : state_(std::make_unique<State>()) {
  check(options);
  state_->options = std::move(options);
}

Gang::~Gang() {
  if (!state_->supervisor) return;
  const std::string damage = state_->supervisor->damage();
  state_->supervisor.reset();
  state_->transport->leave({damage.empty(), damage});
}

std::string Gang::make_secret() {
  std::string digits;
  for (const unsigned char byte : net::random_token()) digits += text("{:02x}", byte);
  return digits;
}

std::string Gang::root_address() {
  GangOptions& options = state_->options;
  if (options.transport != GangOptions::Transport::ucx || options.rank != 0) {
    fail<InputError>("only rank 0 of a UCX gang has a root address to give");
  }
  if (!state_->listener && !state_->transport) {
    state_->listener = net::listen_at(options.root, options.network);
    options.root = net::address_of(state_->listener);
  }
  return options.root;
}

void Gang::connect(const std::string& root) {
  State& state = *state_;
  GangOptions& options = state.options;
  if (state.transport) fail<InputError>("the gang is connected already");
  if (options.transport == GangOptions::Transport::mpi) {
    state.transport = net::connect_over_mpi(options);
  } else {
    if (!root.empty() && !state.listener) options.root = root;
    if (options.rank == 0) root_address();
    state.transport = net::connect_over_ucx(options, std::move(state.listener), &state.takes_newcomers);
  }
  options.rank = state.transport->rank();
  options.ranks = state.transport->ranks();
  state.supervisor.emplace(
      *state.transport, net::Supervisor::Options{net::Supervisor::Seconds(options.rank_timeout), options.when_stuck});
  state.supervisor->run([&](net::Transport& transport, const std::atomic<bool>& /*failed*/) {
    net::Collectives all(transport);
    state.neighbours = net::meet_neighbours(all, net::Site::here());
  });
}

int Gang::rank() const { return state_->options.rank; }

int Gang::ranks() const { return state_->options.ranks; }

bool Gang::speaks_for_all() const {
  return rank() == 0 || (rank() == 1 && !is_loose() && state_->supervisor && state_->supervisor->has_lost_root());
}

bool Gang::is_loose() const { return state_->is_loose; }

int Gang::jobs_begun() const { return state_->jobs_begun; }

void Gang::fail_next_job(const std::exception_ptr& error) {
  state_->run(
      [&](net::Transport& /*transport*/, const std::atomic<bool>& /*failed*/) { std::rethrow_exception(error); });
  std::rethrow_exception(error);
}

}  // namespace fanfold
