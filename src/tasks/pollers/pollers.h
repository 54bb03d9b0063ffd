#pragma once

#include <optional>

#include "tasks/pollers/linear.h"
#include "tasks/pollers/reactive.h"

namespace fanfold::tasks {

// Throws InputError for options that make no sense.
void check_options(const PollerOptions& options);

// Says when a runner may poll, by whichever policy it has. One thread at a time may call it.
class Pollers {
 public:
  // `after_round` is called on another thread, when more polls may have become possible.
  Pollers(const PollerOptions& options, int slots, int ahead, LinearAutoscaler::Hook after_round);

  // The polls to send now, for a runner that has `held` tasks running or waiting.
  [[nodiscard]] int begin_polls(int held, double running_seconds);
  void end_poll(const PollReport& report);
  void record_task(double seconds);
  // As ReactivePolicy::room.
  [[nodiscard]] int room(double running_seconds = 0) const;

  // No poll begins afterwards. It waits for `after_round`, and may be called beside the other methods.
  void stop();

 private:
  int ready_;
  bool is_dry_run_;
  int in_flight_ = 0;
  ResizableSemaphore permits_;
  std::optional<ReactivePolicy> reactive_;
  SteadyTimer timer_;
  std::optional<LinearAutoscaler> linear_;
};

}  // namespace fanfold::tasks
