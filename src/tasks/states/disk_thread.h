#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace fanfold::tasks {

// Runs slow jobs in order, so that the service thread stays free for its peers. The thread starts with the first job.
class DiskThread {
 public:
  // Waits for the running job, and drops the rest.
  ~DiskThread();

  // The job must not throw. Any thread may call it.
  void post(std::function<void()> job);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace fanfold::tasks
