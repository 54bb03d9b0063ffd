#include "cli/task_of_pool.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/descriptor.h"
#include "base/machine_limits.h"
#include "base/parallel.h"
#include "base/printable.h"
#include "base/restart.h"
#include "base/system_text.h"
#include "cli/launcher.h"
#include "cli/runner_signals.h"
#include "jobs/join.h"

namespace fanfold::cli {
namespace {

std::uint64_t amount(const char* name) { return std::strtoull(variable(name).c_str(), nullptr, 10); }

// The task's watcher holds this socket from then on.
bool has_root_ended() {
  sockaddr_un address{AF_UNIX};
  ("fanfold-root-ended-" + variable("FANFOLD_POOL_LAUNCH")).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const Descriptor probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return connect(probe.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

std::optional<PoolTask> PoolTask::detect() {
  if (variable("FANFOLD_POOL_KEY").empty()) return std::nullopt;
  const std::optional<Launcher> launcher = Launcher::detect();
  if (!launcher) return PoolTask{0, 1, 1};
  // Ranks that the task has started by itself are all there at once.
  const bool is_of_pool = !launcher->offers_mpi && std::cmp_equal(launcher->ranks, amount("FANFOLD_POOL_RANKS"));
  const int fixed = is_of_pool ? static_cast<int>(amount("FANFOLD_POOL_FIXED_RANKS")) : launcher->ranks;
  return PoolTask{launcher->rank, launcher->ranks, std::clamp(fixed, 1, launcher->ranks), is_of_pool};
}

void PoolTask::prepare_for_restarts() const {
  const bool is_first = amount("FANFOLD_POOL_ATTEMPT") <= 1;
  expect_restarts({text("{}-{}", variable("FANFOLD_POOL_KEY"), rank), variable("FANFOLD_POOL_LAUNCH"), is_first});
}

void PoolTask::limit(int& threads, std::uint64_t& memory) const {
  const int sharers = is_alone_in_task ? 1 : ranks;
  const auto cpus = static_cast<int>(std::min<std::uint64_t>(amount("FANFOLD_POOL_CPUS"), available_cpus()));
  if (threads == 0 && cpus > 0) threads = std::max(1, cpus / sharers);
  const std::uint64_t bytes = std::min<std::uint64_t>(amount("FANFOLD_POOL_MEMORY"), machine_memory());
  if (memory == 0 && bytes > 0) memory = memory_limit_within(bytes / sharers);
}

// Rank 0 says how the job has ended. Whatever befalls a runner, it goes on without it.
ExitStatus PoolTask::be_runner(int threads, const std::string& network) const {
  const auto note = [this](const std::exception_ptr& error) {
    try {
      if (error) std::rethrow_exception(error);
    } catch (const std::exception& cause) {
      std::fputs(text("fanfold: rank {} leaves the job: {}\n", rank, printable_message(cause.what())).c_str(), stderr);
    }
  };
  jobs::JoinSetup setup{.threads = threads, .leaving = &leave_on_signals()};
  setup.address = {variable("FANFOLD_ROOT"), read_secret(""), network.empty() ? variable("FANFOLD_NETWORK") : network};
  setup.has_ended = has_root_ended;
  setup.when_stuck = [&](const std::exception_ptr& error) {
    note(error);
    _exit(0);
  };
  try {
    jobs::join(setup);
  } catch (const JobError&) {
    note(std::current_exception());
  }
  return ExitStatus::done;
}

std::string job_file_of_task(const PoolTask& task) {
  task.prepare_for_restarts();
  // A task may be a script that runs several.
  std::string words;
  std::getline(std::ifstream("/proc/self/cmdline"), words, '\xff');
  const std::string ending = text("-{:08x}.job", static_cast<std::uint32_t>(std::hash<std::string>()(words)));
  std::string lasting = lasting_name(ending);
  if (!lasting.empty()) return lasting;
  return std::filesystem::temp_directory_path() / ("fanfold-" + variable("FANFOLD_POOL_LAUNCH") + ending);
}

}  // namespace fanfold::cli
