#pragma once

#include <condition_variable>
#include <mutex>

#include "tasks/clock.h"

namespace fanfold::tasks {

// The passing of time, as a loop sees it.
class Timer {
 public:
  virtual ~Timer() = default;

  // False, and at once, if it has been cancelled.
  [[nodiscard]] virtual bool wait(double seconds) = 0;
  virtual void cancel() = 0;
};

class SteadyTimer final : public Timer {
 public:
  bool wait(double seconds) override {
    std::unique_lock lock(mutex_);
    return !changed_.wait_for(lock, duration_of(seconds), [&] { return is_cancelled_; });
  }
  void cancel() override {
    const std::scoped_lock lock(mutex_);
    is_cancelled_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_cancelled_ = false;
};

}  // namespace fanfold::tasks
