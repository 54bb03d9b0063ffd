#include "base/standing_thread.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/parallel.h"
#include "base/pool_share.h"

namespace fanfold {
namespace {

using Clock = std::chrono::steady_clock;

// Waking a thread costs about this much, so it is as long as looking is worth.
constexpr std::chrono::microseconds kSpin{30};
constexpr int kMostSkipped = 63;
constexpr std::chrono::milliseconds kWaitingStep{20};
constexpr std::chrono::milliseconds kBeforeRest{2000};

int cpus() {
  static const int count = available_cpus();
  return count;
}

// From one thread to one other.
class Signal {
 public:
  void give() {
    {
      const std::scoped_lock lock(mutex_);
      is_given_.store(true, std::memory_order_release);
    }
    given_.notify_one();
  }

  // Where the two share a CPU, looking only keeps the giver from running. So each failure makes it rarer.
  bool take_at_once() {
    if (turns_to_skip_ > 0) {
      --turns_to_skip_;
      return false;
    }
    const Clock::time_point end = Clock::now() + kSpin;
    while (!is_given_.load(std::memory_order_acquire)) {
      if (Clock::now() < end) continue;
      turns_to_skip_ = last_skipped_ = std::min(kMostSkipped, (2 * last_skipped_) + 1);
      return false;
    }
    last_skipped_ = 0;
    return is_given_.exchange(false);
  }

  bool take_within(std::chrono::milliseconds time) {
    std::unique_lock lock(mutex_);
    return given_.wait_for(lock, time, [this] { return is_given_.exchange(false); });
  }

  void take() {
    std::unique_lock lock(mutex_);
    given_.wait(lock, [this] { return is_given_.exchange(false); });
  }

 private:
  std::mutex mutex_;
  std::condition_variable given_;
  std::atomic<bool> is_given_ = false;
  int turns_to_skip_ = 0;
  int last_skipped_ = 0;
};

class StandingThread;
void give_back(StandingThread* thread);

// Never destroyed once it has started, like the threads of TBB.
class StandingThread {
 public:
  static StandingThread* start() {
    auto thread = std::make_unique<StandingThread>();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kThreadStackBytes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t handle{};
    const int status = pthread_create(
        &handle, &attributes, [](void* self) -> void* { static_cast<StandingThread*>(self)->serve(); }, thread.get());
    pthread_attr_destroy(&attributes);
    if (status != 0) fail<JobError>("cannot start a thread: {}", std::generic_category().message(status));
    return thread.release();
  }

  // Afterwards the thread is no longer the caller's.
  void run(int threads, std::function<void()> job, FunctionRef<bool()> keep_waiting, void (*rest)()) {
    order_ = {threads, std::move(job), rest};
    is_settled_ = false;
    ordered_.give();
    if (!finished_.take_at_once()) {
      while (!finished_.take_within(kWaitingStep)) {
        if (keep_waiting()) continue;
        if (!is_settled_.exchange(true)) return;
        finished_.take();
        break;
      }
    }
    const std::exception_ptr error = std::exchange(error_, nullptr);
    give_back(this);
    if (error) std::rethrow_exception(error);
  }

 private:
  struct Order {
    int threads = 0;
    std::function<void()> job;
    void (*rest)() = nullptr;
  };

  [[noreturn]] void serve() {
    const tbb::global_control stack(tbb::global_control::thread_stack_size, kThreadStackBytes);
    for (void (*rest)() = nullptr;;) {
      if (!ordered_.take_at_once() && !ordered_.take_within(kBeforeRest)) {
        if (rest != nullptr) std::exchange(rest, nullptr)();
        ordered_.take();
      }
      if (order_.rest != nullptr) rest = order_.rest;
      try {
        execute();
      } catch (...) {
        error_ = std::current_exception();
      }
      order_.job = nullptr;
      if (is_settled_.exchange(true)) {
        error_ = nullptr;
        give_back(this);
      } else {
        finished_.give();
      }
    }
  }

  void execute() {
    if (!arena_ || arena_->max_concurrency() != order_.threads) {
      keep_pool_at_least(order_.threads);
      arena_.emplace(order_.threads);
    }
    arena_->execute(order_.job);
  }

  Signal ordered_;
  Signal finished_;
  Order order_;
  std::atomic<bool> is_settled_ = false;  // set by the job's end or the caller's leaving, whichever is first
  std::exception_ptr error_;
  std::optional<tbb::task_arena> arena_;
};

// The one that worked last is taken first, since it may still be awake and its memory is warm.
class IdleThreads {
 public:
  static IdleThreads& shared() {
    static IdleThreads* const only = [] {
      pthread_atfork([] { shared().mutex_.lock(); }, [] { shared().mutex_.unlock(); },
                     [] {
                       shared().threads_.clear();
                       shared().started_ = 0;
                       shared().mutex_.unlock();
                     });
      return new IdleThreads;
    }();
    return *only;
  }

  StandingThread* take() {
    const std::scoped_lock lock(mutex_);
    if (threads_.empty()) {
      threads_.reserve(started_ + 1);
      threads_.push_back(StandingThread::start());
      ++started_;
    }
    StandingThread* const thread = threads_.back();
    threads_.pop_back();
    return thread;
  }

  void give_back(StandingThread* thread) {
    const std::scoped_lock lock(mutex_);
    threads_.push_back(thread);
  }

  bool are_all() {
    const std::scoped_lock lock(mutex_);
    return threads_.size() == started_;
  }

 private:
  std::mutex mutex_;
  std::vector<StandingThread*> threads_;
  std::size_t started_ = 0;
};

void give_back(StandingThread* thread) { IdleThreads::shared().give_back(thread); }

}  // namespace

void run_on_standing_thread(int threads, std::function<void()> job, FunctionRef<bool()> keep_waiting, void (*rest)()) {
  const int count = threads > 0 ? threads : cpus();
  IdleThreads::shared().take()->run(count, std::move(job), keep_waiting, rest);
}

bool standing_threads_are_busy() { return !IdleThreads::shared().are_all(); }

}  // namespace fanfold
