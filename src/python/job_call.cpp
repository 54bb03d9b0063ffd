#include "python/job_call.h"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "base/error.h"

namespace fanfold::python {
namespace {

constexpr std::chrono::milliseconds kSignalInterval{25};
constexpr std::chrono::milliseconds kTimeToStop{700};
constexpr std::chrono::seconds kTimeToStopAtExit{3};
// Beyond this, a job that prints faster than Python writes is held back.
constexpr std::size_t kMostUnwrittenBytes = std::size_t{64} << 10;

struct Message {
  enum class Kind : std::uint8_t { output, error, progress };

  Kind kind;
  std::string text;  // whole lines, or the phase
  std::int64_t done = 0;
  std::int64_t total = 0;
};

// Once the interpreter is ending, Python ends a daemon thread that asks for the GIL by unwinding its stack, which C++
// frames turn into an abort. Such a thread waits for the process to end instead.
template <class Wait>
void without_gil(Wait wait) noexcept {
  PyThreadState* state = PyEval_SaveThread();
  wait();
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    for (;;) pause();
  }
}

void deliver(nb::handle watcher, const std::deque<Message>& messages) {
  if (watcher.is_none()) return;
  for (const auto& [kind, text, done, total] : messages) {
    if (kind == Message::Kind::progress) {
      watcher.attr("progress")(to_python(text), done, total);
    } else {
      watcher.attr("write")(to_python(text), kind == Message::Kind::error);
    }
  }
}

// The jobs whose threads are running. It is never destroyed, since they may outlive `main`.
struct LiveJobs {
  std::mutex mutex;
  std::condition_variable changed;
  std::set<JobCall::Shared*> jobs;
};
LiveJobs& live = *new LiveJobs;

std::atomic<bool> has_run_job = false;
bool is_unusable_fork = false;

}  // namespace

class JobCall::Shared final : public Host {
 public:
  // What has happened since the last look.
  struct News {
    std::deque<Message> messages;
    std::optional<std::any> item;
    bool has_ended = false;
    std::exception_ptr error;
  };

  explicit Shared(bool wants_progress) {
    control_.stop = &stop_;
    control_.print = [this](std::string_view line) { print(Message::Kind::error, line); };
    // Even if unwanted, since it takes the place of the job's own bar.
    control_.progress = [this, wants_progress](std::string_view phase, std::int64_t done, std::int64_t total) {
      const std::scoped_lock lock(mutex_);
      if (wants_progress) messages_.push_back({Message::Kind::progress, std::string(phase), done, total});
    };
  }

  [[nodiscard]] const JobControl& control() const override { return control_; }
  void print_output(std::string_view line) override { print(Message::Kind::output, line); }

  void hand_over(std::any item) override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stop_ || !item_; });
    if (stop_) throw Cancelled("the job was cancelled");
    item_ = std::move(item);
    changed_.notify_all();
  }

  void run(std::function<void(Host&)>& job) {
    std::exception_ptr error;
    try {
      job(*this);
    } catch (...) {
      error = std::current_exception();
    }
    job = nullptr;
    const std::scoped_lock lock(mutex_);
    error_ = std::move(error);
    has_ended_ = true;
    changed_.notify_all();
  }

  News wait_for_news() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kSignalInterval, [&] { return has_ended_ || item_ || is_full(); });
    unwritten_bytes_ = 0;
    changed_.notify_all();
    News news{std::exchange(messages_, {}), std::exchange(item_, std::nullopt)};
    news.has_ended = has_ended_ && !news.item;
    if (news.has_ended) news.error = std::exchange(error_, nullptr);
    return news;
  }

  // Returns whether this is the first request, to a job that is still running.
  bool ask_to_stop() {
    const std::scoped_lock lock(mutex_);
    changed_.notify_all();
    return !stop_.exchange(true) && !has_ended_;
  }

  void wait_for_end() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kTimeToStop, [&] { return has_ended_; });
  }

 private:
  [[nodiscard]] bool is_full() const { return unwritten_bytes_ >= kMostUnwrittenBytes; }

  void print(Message::Kind kind, std::string_view line) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stop_ || !is_full(); });
    if (stop_) return;
    if (messages_.empty() || messages_.back().kind != kind) messages_.push_back({kind});
    messages_.back().text.append(line).push_back('\n');
    unwritten_bytes_ += line.size() + 1;
    if (is_full()) changed_.notify_all();
  }

  JobControl control_;
  std::atomic<bool> stop_ = false;
  std::mutex mutex_;  // guards everything below
  std::condition_variable changed_;
  std::deque<Message> messages_;
  std::size_t unwritten_bytes_ = 0;
  std::optional<std::any> item_;
  bool has_ended_ = false;
  std::exception_ptr error_;
};

JobCall::JobCall(nb::handle watcher, std::function<void(Host&)> job) : watcher_(nb::borrow(watcher)) {
  refuse_after_fork();
  shared_ = std::make_shared<Shared>(!watcher.is_none() && nb::cast<bool>(watcher.attr("wants_progress")));
  const std::scoped_lock lock(live.mutex);
  std::thread([shared = shared_, job = std::move(job)]() mutable {
    shared->run(job);
    const std::scoped_lock ending(live.mutex);
    live.jobs.erase(shared.get());
    live.changed.notify_all();
  }).detach();
  live.jobs.insert(shared_.get());
}

std::optional<std::any> JobCall::next() {
  refuse_after_fork();
  for (;;) {
    Shared::News news;
    without_gil([&] { news = shared_->wait_for_news(); });
    try {
      deliver(watcher_, news.messages);
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    } catch (...) {
      cancel();
      throw;
    }
    if (news.error) std::rethrow_exception(news.error);
    if (news.item || news.has_ended) return std::move(news.item);
  }
}

void JobCall::cancel() noexcept {
  if (!is_unusable_fork && shared_->ask_to_stop()) without_gil([&] { shared_->wait_for_end(); });
}

void refuse_after_fork() {
  if (is_unusable_fork) {
    throw JobError(
        "fanfold cannot run in a process that was forked after it had run a job; start processes with "
        "multiprocessing.get_context(\"spawn\") or \"forkserver\"");
  }
  has_run_job = true;
}

void watch_exit_and_fork() {
  pthread_atfork(nullptr, nullptr, [] { is_unusable_fork = has_run_job; });
  // While Python still runs, since releasing a job's Arrow data may need it.
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] {
    if (is_unusable_fork) return;
    without_gil([] {
      std::unique_lock lock(live.mutex);
      for (JobCall::Shared* job : live.jobs) job->ask_to_stop();
      if (live.changed.wait_for(lock, kTimeToStopAtExit, [] { return live.jobs.empty(); })) return;
      // The libraries' destructors would pull the ground from under what still runs.
      on_exit(
          [](int status, void* /*argument*/) {
            std::fflush(nullptr);
            _exit(status);
          },
          nullptr);
    });
  }));
}

}  // namespace fanfold::python
