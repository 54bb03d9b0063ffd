#include "base/parallel.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <fstream>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "base/cgroup.h"
#include "base/control_scope.h"
#include "base/error.h"
#include "base/machine_limits.h"
#include "base/pool_share.h"

#ifdef FANFOLD_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace fanfold {
namespace {

#ifdef FANFOLD_THREAD_SANITIZER
void happens_before(void* token) { __tsan_release(token); }
void happens_after(void* token) { __tsan_acquire(token); }
#else
void happens_before(void* /*token*/) {}
void happens_after(void* /*token*/) {}
#endif

// The iterations of parallel loops that this thread is in the middle of.
constinit thread_local int open_iterations = 0;

std::atomic<void (*)(Activity)> activity_watcher = nullptr;

// A thread takes one long share of the iterations, so that the watcher hears of it once a loop.
void run_watched(std::int64_t count, FunctionRef<void(std::int64_t)> iteration, void (*watcher)(Activity)) {
  std::atomic<std::int64_t> next = 0;
  const auto take_share = [&](std::int64_t /*share*/) {
    const bool was_free = open_iterations == 0;
    if (was_free) watcher(Activity::in_loop);
    for (std::int64_t index = next++; index < count; index = next++) iteration(index);
    if (was_free) watcher(Activity::idle);
  };
  tbb::parallel_for(std::int64_t{0}, std::min<std::int64_t>(count, thread_count()), take_share,
                    tbb::simple_partitioner());
  if (open_iterations == 0) watcher(Activity::own);
}

// Version 2 keeps "quota period" in one file, version 1 in two. No limit reads as "max" or -1.
std::optional<double> cpu_quota(const std::string& folder) {
  double quota = 0;
  double period = 0;
  const bool found = (std::ifstream(folder + "/cpu.max") >> quota >> period) ||
                     ((std::ifstream(folder + "/cpu.cfs_quota_us") >> quota) &&
                      (std::ifstream(folder + "/cpu.cfs_period_us") >> period));
  if (!found || quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

// The caller's own stack may be any size, so jobs get threads whose stacks are known. None begins unless all can.
void run_on_large_stacks(int count, FunctionRef<void(int)> job) {
  struct Task {
    FunctionRef<void(int)> job;
    int number;
    std::shared_future<bool> all_started;
    const JobControl& control;
    std::exception_ptr error;
    pthread_t thread{};
  };
  const auto start = [](void* argument) -> void* {
    auto* task = static_cast<Task*>(argument);
    const ControlScope scope(task->control);
    try {
      if (task->all_started.get()) task->job(task->number);
    } catch (...) {
      task->error = std::current_exception();
    }
    return nullptr;
  };
  std::promise<bool> starting;
  const std::shared_future<bool> all_started = starting.get_future();
  std::vector<Task> tasks;
  tasks.reserve(count);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackBytes);
  int status = 0;
  for (int number = 0; number < count && status == 0; ++number) {
    Task& task = tasks.emplace_back(job, number, all_started, job_control());
    status = pthread_create(&task.thread, &attributes, start, &task);
    if (status != 0) tasks.pop_back();
  }
  pthread_attr_destroy(&attributes);
  starting.set_value(status == 0);
  for (const Task& task : tasks) pthread_join(task.thread, nullptr);
  if (status != 0) fail<JobError>("cannot start a thread: {}", std::generic_category().message(status));
  for (const Task& task : tasks) {
    if (task.error) std::rethrow_exception(task.error);
  }
}

}  // namespace

double cgroup_cpus() {
  double cpus = HUGE_VAL;
  for (const std::string& folder : cgroup_folders("cpu")) cpus = std::min(cpus, cpu_quota(folder).value_or(HUGE_VAL));
  return cpus;
}

int available_cpus() {
  return static_cast<int>(std::min<double>(tbb::info::default_concurrency(), std::ceil(cgroup_cpus())));
}

void run_with_threads(int threads, FunctionRef<void()> job) {
  const int count = threads > 0 ? threads : available_cpus();
  run_on_large_stacks(1, [&](int /*number*/) {
    const tbb::global_control stack(tbb::global_control::thread_stack_size, kThreadStackBytes);
    const PoolShare share(count);
    tbb::task_arena(count).execute(job);
  });
}

void run_side_by_side(int count, FunctionRef<void(int)> job) {
  const int threads = thread_count();
  run_on_large_stacks(count, [&](int number) {
    tbb::task_arena(std::max(1, (threads + number) / count)).execute([&] { job(number); });
  });
}

int thread_count() { return tbb::this_task_arena::max_concurrency(); }

int thread_index() { return std::max(0, tbb::this_task_arena::current_thread_index()); }

void watch_activity(void (*watcher)(Activity)) { activity_watcher.store(watcher, std::memory_order_release); }

void parallel_for(std::int64_t count, FunctionRef<void(std::int64_t)> body) {
  if (count == 1) body(0);
  if (count <= 1) return;
  const JobControl& control = job_control();
  const auto step = [&body, stop = control.stop](std::int64_t index) {
    if (stop != nullptr && stop->load(std::memory_order_relaxed)) throw_cancelled();
    body(index);
  };
  if (thread_count() == 1) {
    for (std::int64_t index = 0; index < count; ++index) step(index);
    return;
  }
  // Exceptions are kept from TBB: it would cancel the loops nested in other iterations, which would then return
  // half-done results as if they were whole.
  std::atomic<bool> failed = false;
  std::exception_ptr error;
  const auto iteration = [&](std::int64_t index) {
    if (failed.load(std::memory_order_relaxed)) return;
    happens_after(&failed);
    ++open_iterations;
    try {
      const ControlScope scope(control);
      step(index);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
    --open_iterations;
    happens_before(&error);
  };
  happens_before(&failed);
  const auto loop = [&] {
    if (const auto watcher = activity_watcher.load(std::memory_order_acquire)) {
      run_watched(count, iteration, watcher);
    } else {
      tbb::parallel_for(std::int64_t{0}, count, iteration, tbb::simple_partitioner());
    }
  };
  // Isolation would also keep the thread that waits for the outermost loop from helping with the loops nested in it.
  if (open_iterations == 0) {
    loop();
  } else {
    tbb::this_task_arena::isolate(loop);
  }
  happens_after(&error);
  if (error) std::rethrow_exception(error);
}

void parallel_for_in_order(std::int64_t count, FunctionRef<void(std::int64_t)> body) {
  parallel_for_on_workers(count, thread_count(), [&](std::int64_t index, int /*worker*/) { body(index); });
}

void parallel_for_on_workers(std::int64_t count, int workers, FunctionRef<void(std::int64_t index, int worker)> body) {
  std::atomic<std::int64_t> next = 0;
  std::mutex mutex;
  std::int64_t failed_index = count;
  std::exception_ptr error;
  parallel_for(std::min<std::int64_t>(count, workers), [&](std::int64_t worker) {
    // An index is run once it is taken, since later ones may wait for it.
    for (std::int64_t index = 0; !is_cancelled() && (index = next++) < count;) {
      try {
        body(index, static_cast<int>(worker));
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (index < failed_index) error = std::current_exception();
        failed_index = std::min(failed_index, index);
      }
    }
  });
  if (error) std::rethrow_exception(error);
  if (next < count) throw_cancelled();
}

}  // namespace fanfold
