#pragma once

#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "fanfold/runners.h"
#include "tasks/pollers/semaphore.h"
#include "tasks/pollers/tally.h"
#include "tasks/pollers/timer.h"

// The linear policy: once a cooldown, scale the pollers by how far the share of polls with a task is from a target.
namespace fanfold::tasks {

// The thousandths of the polls that brought a task. Empty if there were no polls.
[[nodiscard]] std::optional<int> usage_of(PollCounts counts);
[[nodiscard]] int recommend_linearly(int current, int usage, const PollerOptions& options);

struct ScalingRound {
  int usage;
  int current;
  int proposed;
};

// Holds a round after each cooldown, on a thread of its own.
class LinearAutoscaler {
 public:
  // Hooks are called in order after each round that had data, in a dry run too. They must not throw.
  using Hook = std::function<void(const ScalingRound&)>;

  LinearAutoscaler(const PollerOptions& options, ResizableSemaphore& permits, Timer& timer, std::vector<Hook> hooks);
  ~LinearAutoscaler() { stop(); }

  void record(PollOutcome outcome) { tally_.record(outcome); }
  // Cancels the wait, fails blocked acquisitions, and returns once the last round has ended.
  void stop();

 private:
  void hold_round();

  PollerOptions options_;
  ResizableSemaphore& permits_;
  Timer& timer_;
  std::vector<Hook> hooks_;
  PollTally tally_;
  std::thread loop_;
};

}  // namespace fanfold::tasks
