#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "trace/report/regions.h"

namespace fanfold::trace {

// Where a thread's time went. Matched regions belong to no thread, and have no part in it.
struct ThreadTime {
  // From its first event to its last, or for as long as it has a region open, but not while its events were lost.
  Nanoseconds total = 0;
  // By name, the time for which that was the innermost region: the one begun last of those still open.
  std::unordered_map<std::uint32_t, Nanoseconds> own;
  // By name, the own time of the shares of parallel loops that lay directly within it.
  std::unordered_map<std::uint32_t, Nanoseconds> in_loops;
};

std::vector<ThreadTime> time_of_threads(const Trace& trace, const Process& process, const std::vector<Region>& regions);

}  // namespace fanfold::trace
