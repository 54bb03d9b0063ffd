#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "jobs/ensemble/state_folder.h"

namespace fanfold::jobs {

// Saves each cycle's checkpoint on a thread of its own while the next cycle runs, so that no runner waits for the disk.
class Checkpointer {
 public:
  // Both must outlive it.
  Checkpointer(StateFolder& folder, const FilterState& state) : folder_(folder), state_(state) {}
  // Finishes what was started.
  ~Checkpointer();

  // The state must not change until wait() has returned.
  void start();
  // Throws what the last checkpoint did.
  void wait();

 private:
  void work();

  StateFolder& folder_;
  const FilterState& state_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_due_ = false;
  bool is_closed_ = false;
  std::exception_ptr failure_;
  std::thread thread_{[this] { work(); }};
};

}  // namespace fanfold::jobs
