#include "python/job_call.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "base/control_scope.h"
#include "python/process.h"

namespace fanfold::python {
namespace {

constexpr std::chrono::milliseconds kSignalInterval{25};
constexpr std::chrono::milliseconds kTimeToStop{700};
// Beyond this, a job that prints faster than Python writes is held back.
constexpr std::size_t kMostUnwrittenBytes = std::size_t{64} << 10;

struct Message {
  enum class Kind : std::uint8_t { output, error, progress };

  Kind kind;
  std::string text;  // whole lines, or the phase
  std::int64_t done = 0;
  std::int64_t total = 0;
};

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
    if (!wants_progress) return;
    control_.progress = [this](std::string_view phase, std::int64_t done, std::int64_t total) {
      const std::scoped_lock lock(mutex_);
      messages_.push_back({Message::Kind::progress, std::string(phase), done, total});
    };
  }

  [[nodiscard]] const JobControl& control() const override { return control_; }
  void print_output(std::string_view line) override { print(Message::Kind::output, line); }

  void hand_over(std::any item) override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stop_ || !item_; });
    if (stop_) throw_cancelled();
    item_ = std::move(item);
    changed_.notify_all();
  }

  std::exception_ptr run(std::function<void(Host&)>&& job) {
    const std::function<void(Host&)> own = std::exchange(job, nullptr);
    try {
      // So that it can be stopped even where it takes no JobControl.
      run_under({.stop = &stop_}, [&] { own(*this); });
    } catch (...) {
      return std::current_exception();
    }
    return nullptr;
  }

  void end(std::exception_ptr error) {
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
  shared_ = std::make_shared<Shared>(!watcher.is_none() && nb::cast<bool>(watcher.attr("wants_progress")));
  auto presence = std::make_unique<Presence>([shared = shared_] { shared->ask_to_stop(); });
  std::thread([shared = shared_, job = std::move(job), presence = std::move(presence)]() mutable {
    const std::exception_ptr error = shared->run(std::move(job));
    presence.reset();
    shared->end(error);
  }).detach();
}

std::optional<std::any> JobCall::next() {
  refuse_after_fork();
  for (;;) {
    Shared::News news;
    without_gil([&] { news = shared_->wait_for_news(); });
    try {
      deliver(watcher_, news.messages);
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    } catch (const std::exception&) {
      cancel();
      throw;
    } catch (...) {
      for (;;) pause();  // as in without_gil: the watcher may have let go of it
    }
    if (news.error) std::rethrow_exception(news.error);
    if (news.item || news.has_ended) return std::move(news.item);
  }
}

void JobCall::cancel() noexcept {
  if (!is_unusable_fork() && shared_->ask_to_stop()) without_gil([&] { shared_->wait_for_end(); });
}

}  // namespace fanfold::python
