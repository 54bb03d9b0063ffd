#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "fanfold/error.h"

namespace [[gnu::visibility("default")]] fanfold {

// docs/clusters.md describes the flags and variables that these stand for.
struct GangOptions {
  enum class Transport { ucx, mpi };
  static constexpr int kMostRanks = 1 << 16;
  static constexpr std::size_t kLeastSecretBytes = 16;
  static constexpr std::string_view kSharedMemory = "none";
  static constexpr std::string_view kAllNetworks = "all";

  Transport transport = Transport::ucx;
  int rank = 0;   // MPI decides this for itself
  int ranks = 0;  // under MPI, the size that its world must have, or 0 for any

  // These three are for UCX.
  std::string secret;   // the same on all ranks; see Gang::make_secret
  std::string root;     // HOST:PORT, where rank 0 listens. It chooses a port for 0, and both if this is empty
  std::string network;  // devices such as "eth0", or one of the two above; empty is shared memory and loopback

  // The gang runs just one job, with runners (fanfold/runners.h), which survives the loss of any rank but 0, and which
  // others may join. Not under MPI.
  bool elastic = false;

  double setup_timeout = 60;  // seconds for all ranks to connect
  double rank_timeout = 30;   // seconds for which a rank may show no sign of life

  // Called several times a second while UCX ranks wait for each other. What it throws ends the wait.
  std::function<void()> while_waiting;
  // Called on another thread, with the error, when a job has failed but this rank's part has not ended for seconds, or
  // MPI's start never does. Only ending the process helps then, and the gang never does that itself. In an elastic
  // gang the error is null if the job has ended without needing this rank's part.
  std::function<void(std::exception_ptr)> when_stuck;
};

// This process's place among several that run jobs together. Every rank makes one, connects it, and then runs the same
// jobs in the same order, one at a time, with the gang in their options. A job that fails throws the first cause on
// every rank. The gang can then run another, unless a rank was lost.
class Gang {
 public:
  // Loads and opens nothing. Throws InputError for options that make no sense.
  explicit Gang(GangOptions options);
  // Waits a moment for the other ranks to leave too.
  ~Gang();

  static std::string make_secret();

  // On rank 0 of a UCX gang: starts to listen, and returns the address that the others need.
  std::string root_address();
  // Returns once all ranks have called it. `root` replaces that of the options. Throws InputError if this rank is
  // refused, and JobError, which names the missing ranks, after the set-up timeout.
  void connect(const std::string& root = "");

  [[nodiscard]] int rank() const;
  [[nodiscard]] int ranks() const;
  // Whether this is the one rank that should show a job's summary or error: rank 0, or rank 1 once that is lost.
  [[nodiscard]] bool speaks_for_all() const;
  // Whether an elastic job has begun. Each rank's errors are its own from then on.
  [[nodiscard]] bool is_loose() const;

  [[nodiscard]] int jobs_begun() const;
  // Stands in for a job that this rank cannot even begin, so that the others' fails too. Throws the first cause.
  [[noreturn]] void fail_next_job(const std::exception_ptr& error);

  struct [[gnu::visibility("hidden")]] State;
  // For fanfold's own jobs.
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

}  // namespace fanfold
