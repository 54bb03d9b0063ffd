#include "tasks/pollers/reactive.h"

#include <algorithm>
#include <cmath>

namespace fanfold::tasks {
namespace {

constexpr double kNewestWeight = 1.0 / 8;
// A task that comes within the first shows that work is plentiful, and one after the second that it is scarce.
constexpr double kShortWait = 0.016;
constexpr double kLongWait = 0.25;
// "Soon" is this many round trips: one to hide, and one for its jitter.
constexpr double kTripsCovered = 2;
// A smaller part of a task is not worth holding a whole one, which another runner might start sooner.
constexpr double kNegligibleTasks = 0.05;
constexpr double kShortestTask = 1e-9;

}  // namespace

void ReactivePolicy::Average::add(double sample) {
  value = value < 0 ? sample : value + (kNewestWeight * (sample - value));
}

ReactivePolicy::ReactivePolicy(const PollerOptions& options, int slots, int ready)
    : options_(options),
      slots_(slots),
      ready_(ready),
      pollers_(std::clamp(options.initial, options.least, options.most)) {}

void ReactivePolicy::record_poll(const PollReport& report) {
  if (report.elapsed > report.parked) round_trip_.add(report.elapsed - report.parked);
  double wanted = pollers_;
  if (report.has_task && report.backlog > 0) {
    wanted += static_cast<double>(report.backlog);
  } else if (!report.has_task || report.parked > kLongWait) {
    wanted /= 2;
  } else if (report.parked < kShortWait) {
    wanted += 1;
  }
  // Slots that finish together each need a poll, but polls beyond the room could never be sent.
  pollers_ = std::clamp(static_cast<int>(std::min<double>(wanted, room())), options_.least, options_.most);
}

void ReactivePolicy::record_task(double seconds) { task_seconds_.add(seconds); }

int ReactivePolicy::room(double running_seconds) const {
  if (round_trip_.value < 0 || task_seconds_.value < 0) return ready_;
  const double each = std::max({task_seconds_.value, running_seconds, kShortestTask});
  const double started_soon = slots_ * kTripsCovered * round_trip_.value / each;
  return ready_ + static_cast<int>(std::clamp<double>(std::ceil(started_soon - kNegligibleTasks), 0, options_.most));
}

}  // namespace fanfold::tasks
