#pragma once

#include <algorithm>
#include <cmath>

namespace fanfold::tasks {

// How many seconds a runner may hold a task before it is offered to others too.
class Lease {
 public:
  // If `fixed` is 0, the lease follows the tasks so far.
  Lease(double fixed, double floor) : fixed_(fixed), floor_(floor) {}

  void record_task(double seconds) { longest_ = std::max(longest_, seconds); }

  // It doubles whenever the task outlasts it, so that a task which is merely long soon gets the time that it needs.
  [[nodiscard]] double seconds(int expiries) const { return std::ldexp(fixed_ > 0 ? fixed_ : followed(), expiries); }

 private:
  static constexpr double kMargin = 10;

  [[nodiscard]] double followed() const {
    return longest_ < 0 ? kMargin * floor_ : std::max(floor_, kMargin * longest_);
  }

  double fixed_;
  double floor_;
  double longest_ = -1;  // until a task has finished
};

}  // namespace fanfold::tasks
