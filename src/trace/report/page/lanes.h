#pragma once

#include <cstdint>
#include <vector>

#include "trace/read/trace.h"
#include "trace/report/regions.h"

namespace fanfold::trace {

// By start. A point or a counter's value is a region of no length.
using Row = std::vector<Region>;

// One labelled band of a process's timeline.
struct Lane {
  enum class Kind : std::uint8_t { thread, matched, counter };

  Kind kind = Kind::thread;
  std::uint32_t subject = 0;  // a thread's index in its process, or else a name's in the trace
  std::vector<Row> rows;      // regions overlap only in the last, and only if the lane is crowded
  bool is_crowded = false;
  Row points;  // or a counter's values
  Row gaps;
};

// A lane for each thread that has something to show, then for each name of matched regions, then for each counter.
std::vector<Lane> lanes_of(const Trace& trace, const Process& process, const std::vector<Region>& regions);

}  // namespace fanfold::trace
