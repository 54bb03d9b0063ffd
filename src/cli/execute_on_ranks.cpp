#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "base/error.h"
#include "base/memory.h"
#include "base/system_text.h"
#include "cli/device_flags.h"
#include "cli/launcher.h"
#include "cli/local_ranks.h"
#include "cli/rank_flags.h"
#include "cli/task_of_pool.h"
#include "net/rendezvous/refusal.h"

namespace fanfold::cli {
namespace {

bool is_other_rank = false;

// Rank 0 alone keeps standard input, so that counts even if it is a file.
bool can_be_opened_twice(const std::string& path) {
  std::error_code ignored;
  return path != "-" && path != "/dev/stdin" && !path.starts_with("/dev/fd/") && !path.starts_with("/proc/self/") &&
         !std::filesystem::is_other(path, ignored);
}

void refuse_streams(const std::vector<std::string>& inputs) {
  const auto stream = std::ranges::find_if_not(inputs, can_be_opened_twice);
  if (stream == inputs.end()) return;
  fail<InputError>("{} can be read only once, so ranks in separate processes cannot share it; save it to a file",
                   *stream == "-" ? "standard input" : text("`{}`", *stream));
}

// This process as one rank of several.
class RankProcess {
 public:
  void start_others(GangOptions options, int ranks, bool is_joinable) {
    is_local_ = true;
    options.ranks = ranks;
    options.secret = Gang::make_secret();
    if (!is_joinable || options.network.empty()) options.network = GangOptions::kSharedMemory;
    // Those for networks take time to load.
    const char* modules = variable("FANFOLD_DEVICE") == "cuda" ? "cma,cuda" : "cma";
    if (options.network == GangOptions::kSharedMemory) setenv("UCX_MODULES", modules, /*overwrite=*/0);
    options.while_waiting = [this] {
      if (std::string death = others_.first_death(/*by_signal_only=*/false); !death.empty()) throw JobError(death);
    };
    make_gang(options);
    options.root = gang_->root_address();
    options.rank = others_.start(ranks);
    if (options.rank != 0) make_gang(options);
  }

  void join(GangOptions options, const RankFlags& flags, const Launcher& launcher) {
    options.rank = launcher.rank;
    options.ranks = launcher.ranks;
    shares_address_ = PoolTask::detect().has_value();
    options.root = variable("FANFOLD_ROOT");
    const bool over_mpi =
        flags.transport.empty() ? launcher.offers_mpi && options.root.empty() : flags.transport == "mpi";
    if (over_mpi) {
      options.transport = GangOptions::Transport::mpi;
    } else {
      if (options.root.empty())
        fail<InputError>("ranks over UCX need FANFOLD_ROOT=HOST:PORT, where rank 0 will listen");
      if (options.network.empty()) options.network = variable("FANFOLD_NETWORK");
      options.secret = read_secret(flags.secret_file);
    }
    make_gang(options);
    if (!over_mpi && options.rank == 0 && options.root.ends_with(":0")) {
      std::fprintf(stderr, "FANFOLD_ROOT=%s\n", gang_->root_address().c_str());
    }
  }

  // The error is shown before the gang is left, because a launcher ends all ranks as soon as one exits with it.
  ExitStatus execute(RankedOptions options, FunctionRef<ExitStatus()> job) {
    try {
      connect();
    } catch (...) {
      if (is_local_ && gang_->rank() != 0) return status_of(std::current_exception());
      others_.kill_all();
      throw;
    }
    is_connected_ = true;
    is_other_rank = gang_->rank() != 0;
    options.gang = gang_.get();
    if (is_local_) divide_resources(options);
    try {
      return as_one_job(job);
    } catch (...) {
      return conclude(std::current_exception());
    }
  }

 private:
  // The commands of one task meet at the same address, where rank 0 may still be in the one before.
  void connect() {
    const auto began = std::chrono::steady_clock::now();
    while (true) {
      try {
        return gang_->connect();
      } catch (const net::Refusal&) {
        const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - began;
        if (!shares_address_ || waited.count() > setup_timeout_) throw;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }

  void make_gang(GangOptions options) {
    setup_timeout_ = options.setup_timeout;
    options.when_stuck = [this](const std::exception_ptr& error) {
      const ExitStatus status = error ? conclude(error) : ExitStatus::done;
      others_.kill_all();
      _exit(static_cast<int>(status));
    };
    gang_ = std::make_unique<Gang>(std::move(options));
  }

  // Their defaults are shared among a host's ranks anyway.
  void divide_resources(RankedOptions options) const {
    constexpr std::uint64_t kLeastMemory = 64 * kKiB;
    if (options.threads > 0) options.threads = std::max(1, (options.threads + gang_->rank()) / gang_->ranks());
    options.memory = std::max(options.memory / gang_->ranks(), std::min(options.memory, kLeastMemory));
  }

  ExitStatus as_one_job(FunctionRef<ExitStatus()> job) {
    try {
      return job();
    } catch (...) {
      if (gang_->jobs_begun() > 0) throw;
      gang_->fail_next_job(std::current_exception());
    }
  }

  [[nodiscard]] ExitStatus conclude(const std::exception_ptr& error) const {
    if (gang_->is_loose()) return report(error);
    if (is_connected_ && !gang_->speaks_for_all()) return status_of(error);
    if (is_local_ && gang_->rank() != 0) {
      // The parent is alive, or this process would not be. If it is stopped, it must go on to end with the others.
      kill(getppid(), SIGCONT);
      return status_of(error);
    }
    const ExitStatus status = report(error);
    if (const std::string death = others_.first_death(/*by_signal_only=*/true); !death.empty()) {
      std::fprintf(stderr, "  %s\n", death.c_str());
    }
    return status;
  }

  LocalRanks others_;
  std::unique_ptr<Gang> gang_;
  bool is_local_ = false;
  bool shares_address_ = false;
  double setup_timeout_ = 0;
  std::atomic<bool> is_connected_ = false;
};

ExitStatus execute_under(const Launcher& launcher, const RankFlags& flags, RankedOptions options,
                         const std::vector<std::string>& inputs, FunctionRef<ExitStatus()> job) {
  RankProcess process;
  process.join(flags.gang, flags, launcher);
  return process.execute(options, [&] {
    if (flags.transport == "threads" || (flags.ranks != 0 && flags.ranks != launcher.ranks)) {
      fail<InputError>(
          "{} has made this one of {} ranks; leave out {}, or add --independent to make each a job of its own",
          launcher.name, launcher.ranks, flags.transport == "threads" ? "--transport" : "--ranks");
    }
    refuse_streams(inputs);
    return job();
  });
}

// Only the ranks that are sure to be there found the gang. The others join it if they can.
ExitStatus execute_with_surplus(const PoolTask& task, RankFlags flags, RankedOptions options,
                                const std::vector<std::string>& inputs, FunctionRef<ExitStatus()> job) {
  if (task.is_surplus() && options.runners != nullptr) return task.be_runner(options.threads, flags.gang.network);
  if (task.is_surplus()) {
    std::fprintf(stderr, "fanfold: rank %d has nothing to do: this job's ranks cannot come and go, so it runs on %d\n",
                 task.rank, task.fixed_ranks);
    return ExitStatus::done;
  }
  if (options.runners == nullptr && task.fixed_ranks == 1) return job();
  if (options.runners != nullptr && !options.runners->root_works && options.runners->job_file.empty())
    options.runners->job_file = job_file_of_task(task);
  if (flags.ranks == task.ranks) flags.ranks = 0;
  return execute_under({"the pool", task.rank, task.fixed_ranks, false}, flags, options, inputs, job);
}

}  // namespace

ExitStatus execute_on_ranks(RankFlags flags, RankedOptions options, const std::vector<std::string>& inputs,
                            FunctionRef<ExitStatus()> job) {
  const std::string device(options.device);
  // UCX is loaded before any job, and goes by this.
  if (device == "cuda" || variable("FANFOLD_DEVICE") == "cuda")
    setenv("FANFOLD_DEVICE", device.c_str(), /*overwrite=*/1);
  flags.gang.elastic = options.runners != nullptr;
  const bool is_joinable = flags.gang.elastic && !options.runners->job_file.empty();
  if (is_joinable) {
    if (flags.gang.network.empty()) flags.gang.network = variable("FANFOLD_NETWORK");
    options.runners->network = flags.gang.network;
  }
  if (const std::optional<PoolTask> task = PoolTask::detect()) {
    task->prepare_for_restarts();
    const bool has_own_memory = options.memory > 0;
    task->limit(options.threads, options.memory);
    if (!has_own_memory && options.runners != nullptr) options.memory /= 2;  // there it is only the cache of states
    if (task->is_elastic() && !flags.independent) return execute_with_surplus(*task, flags, options, inputs, job);
  }
  const std::optional<Launcher> launcher = flags.independent ? std::nullopt : Launcher::detect();
  if (launcher && launcher->ranks > 1) return execute_under(*launcher, flags, options, inputs, job);
  if (flags.transport == "mpi" && (!launcher || flags.ranks > 1)) {
    fail<InputError>("--transport mpi needs mpirun or srun to start the ranks, as in `mpirun -n 4 fanfold ...`");
  }
  if (flags.ranks == 0 && device != "cpu") flags.ranks = count_gpus_apart(device);
  const auto suits_processes = [&] {
    return std::ranges::all_of(inputs, can_be_opened_twice) && LocalRanks::fit_limits(flags.ranks);
  };
  if (flags.ranks <= 1 || flags.transport == "threads" || (flags.transport.empty() && !suits_processes())) {
    options.ranks = std::max(1, flags.ranks);
    return job();
  }
  refuse_streams(inputs);
  RankProcess process;
  process.start_others(flags.gang, flags.ranks, is_joinable);
  return process.execute(options, job);
}

bool speaks_for_job() { return !is_other_rank; }

void let_root_speak_first() {
  const std::string rank = variable("OMPI_COMM_WORLD_RANK");
  if (!rank.empty() && rank != "0") std::this_thread::sleep_for(std::chrono::seconds(3));
}

}  // namespace fanfold::cli
