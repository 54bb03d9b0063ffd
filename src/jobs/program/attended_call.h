#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "fanfold/program.h"

namespace fanfold::jobs {

// What a call's threads have of its caller.
class Attendant {
 public:
  explicit Attendant(bool wants_lines) : wants_lines_(wants_lines) {}

  [[nodiscard]] const std::atomic<bool>& cancelled() const { return cancelled_; }
  // Holds the call back if the caller is far behind.
  void print(std::string_view line);

  // For the caller.
  void cancel();
  std::vector<std::string> take_lines();

 private:
  bool wants_lines_;
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::vector<std::string> lines_;
  std::size_t bytes_ = 0;
};

// Runs `job` on a standing thread, while this one hands on what it prints and decides when it stops. A job that
// `owns_all` that it uses, the attendant too, is left to end by itself if it is slow to stop.
void run_attended(std::function<void()> job, bool owns_all, Attendant& attendant, const CallOptions& options);

}  // namespace fanfold::jobs
