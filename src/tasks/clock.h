#pragma once

#include <algorithm>
#include <chrono>

namespace fanfold::tasks {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;

inline double seconds_between(Time from, Time to) { return std::chrono::duration<double>(to - from).count(); }

// At most a year, so that it can be added to any time.
inline Clock::duration duration_of(double seconds) {
  constexpr double kYear = 365.0 * 24 * 3600;
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(std::min(seconds, kYear)));
}

}  // namespace fanfold::tasks
