#pragma once

#include <condition_variable>
#include <mutex>

namespace fanfold::tasks {

// A permit for each poll in flight. Any thread may call any method.
class ResizableSemaphore {
 public:
  explicit ResizableSemaphore(int limit) : limit_(limit) {}

  // False once it is closed, and the caller must then not poll.
  [[nodiscard]] bool acquire();
  // Takes as many as are free, up to `wanted`, without waiting.
  [[nodiscard]] int try_acquire(int wanted);
  void release();

  [[nodiscard]] int limit() const;
  // A lower limit takes no permit away. It only holds back new acquisitions.
  void set_limit(int limit);
  void close();

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  int limit_;
  int taken_ = 0;
  bool is_closed_ = false;
};

}  // namespace fanfold::tasks
