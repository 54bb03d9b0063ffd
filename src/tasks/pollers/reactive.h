#pragma once

#include <cstdint>

#include "fanfold/runners.h"

namespace fanfold::tasks {

// What became of one poll. Times are in seconds.
struct PollReport {
  bool has_task = false;
  std::uint64_t backlog = 0;  // tasks that the root had left
  double parked = 0;          // at the root, for want of work
  double elapsed = 0;         // from sending it to its answer
};

// The reactive policy, which acts on every answer. It has no clock and no thread.
class ReactivePolicy {
 public:
  // `ready` is the tasks that the runner holds in any case: its slots, and those that it prepares.
  ReactivePolicy(const PollerOptions& options, int slots, int ready);

  void record_poll(const PollReport& report);
  void record_task(double seconds);

  [[nodiscard]] int pollers() const { return pollers_; }
  // How many tasks the runner may hold or have asked for, if all its slots have been busy for so long.
  [[nodiscard]] int room(double running_seconds = 0) const;

 private:
  // Follows the last few samples.
  struct Average {
    void add(double sample);

    double value = -1;  // until there is a sample
  };

  PollerOptions options_;
  int slots_;
  int ready_;
  int pollers_;
  Average round_trip_;
  Average task_seconds_;
};

}  // namespace fanfold::tasks
