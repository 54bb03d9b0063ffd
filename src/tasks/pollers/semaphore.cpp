#include "tasks/pollers/semaphore.h"

#include <algorithm>

namespace fanfold::tasks {

bool ResizableSemaphore::acquire() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_closed_ || taken_ < limit_; });
  if (!is_closed_) ++taken_;
  return !is_closed_;
}

int ResizableSemaphore::try_acquire(int wanted) {
  const std::scoped_lock lock(mutex_);
  const int granted = is_closed_ ? 0 : std::max(0, std::min(wanted, limit_ - taken_));
  taken_ += granted;
  return granted;
}

void ResizableSemaphore::release() {
  const std::scoped_lock lock(mutex_);
  --taken_;
  changed_.notify_one();
}

int ResizableSemaphore::limit() const {
  const std::scoped_lock lock(mutex_);
  return limit_;
}

void ResizableSemaphore::set_limit(int limit) {
  const std::scoped_lock lock(mutex_);
  limit_ = limit;
  changed_.notify_all();
}

void ResizableSemaphore::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
}

}  // namespace fanfold::tasks
