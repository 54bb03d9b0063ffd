#include "python/process.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <set>

#include "base/error.h"
#include "python/job_call.h"

namespace fanfold::python {
namespace {

constexpr std::chrono::seconds kTimeToStopAtExit{1};

struct Process {
  std::mutex mutex;
  std::condition_variable job_ended;
  std::set<const std::function<void()>*> jobs;  // by what stops them
  std::string visited_folder;                   // by a FolderVisit
};
// Never destroyed, since jobs may outlive `main`.
Process& process = *new Process;

std::atomic<int> presences = 0;
std::atomic<bool> has_run_job = false;
bool was_forked_after_job = false;

void end_at_once_if_busy(int status, void* /*argument*/) {
  if (presences == 0) return;
  // Not all streams: a job that is stuck in a read holds the lock of its own.
  std::fflush(stdout);
  std::fflush(stderr);
  _exit(status);
}

// While Python still runs, since releasing a job's Arrow data may need it.
void stop_all_jobs() {
  // Handlers run in the reverse of their order, so this one is added last.
  on_exit(end_at_once_if_busy, nullptr);
  if (was_forked_after_job) return;
  without_gil([] {
    std::unique_lock lock(process.mutex);
    for (const std::function<void()>* stop : process.jobs) (*stop)();
    process.job_ended.wait_for(lock, kTimeToStopAtExit, [] { return process.jobs.empty(); });
  });
}

}  // namespace

Presence::Presence(std::function<void()> stop) : stop_(std::move(stop)) {
  refuse_after_fork();
  if (stop_) {
    const std::scoped_lock lock(process.mutex);
    if (!process.visited_folder.empty()) {
      fail<JobError>("no job can start while `join` has made `{}` the working folder of this process",
                     process.visited_folder);
    }
    process.jobs.insert(&stop_);
  }
  ++presences;
}

Presence::~Presence() {
  const std::scoped_lock lock(process.mutex);
  --presences;
  process.jobs.erase(&stop_);
  process.job_ended.notify_all();
}

std::error_code FolderVisit::enter(const std::string& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::exists(fs::status(folder, error)) || fs::equivalent(".", folder, error)) return error;
  const std::scoped_lock lock(process.mutex);
  if (process.jobs.size() > 1) {
    fail<InputError>("the job works in `{}`, and this process cannot move there while it runs others; join from there",
                     folder);
  }
  home_ = fs::current_path(error);
  fs::current_path(folder, error);
  has_moved_ = !error;
  if (has_moved_) process.visited_folder = folder;
  return error;
}

FolderVisit::~FolderVisit() {
  if (!has_moved_) return;
  const std::scoped_lock lock(process.mutex);
  std::error_code ignored;
  std::filesystem::current_path(home_, ignored);
  process.visited_folder.clear();
}

bool is_unusable_fork() { return was_forked_after_job; }

void refuse_after_fork() {
  if (was_forked_after_job) {
    throw JobError(
        "fanfold cannot run in a process that was forked after it had run a job; start processes with "
        "multiprocessing.get_context(\"spawn\") or \"forkserver\"");
  }
  has_run_job = true;
}

void bind_process(nb::module_& module) {
  // Those that have been left to end by themselves count too.
  module.def("running_jobs", [] {
    const std::scoped_lock lock(process.mutex);
    return process.jobs.size();
  });
  pthread_atfork(nullptr, nullptr, [] { was_forked_after_job = has_run_job; });
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(stop_all_jobs));
}

}  // namespace fanfold::python
