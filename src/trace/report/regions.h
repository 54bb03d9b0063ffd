#pragma once

#include <cstdint>
#include <vector>

#include "trace/read/trace.h"

namespace fanfold::trace {

struct Region {
  Nanoseconds start;
  Nanoseconds end;  // of an unfinished one: when its process was last seen, or where its thread's events have a gap
  std::int64_t parameter_open;
  std::int64_t parameter_close;
  std::uint32_t name;
  std::uint32_t thread;  // in Process::threads: the one that began it
  bool is_finished;
};

// A process's begins and ends in pairs, by start, the longer first.
std::vector<Region> pair_regions(const Trace& trace, const Process& process);

}  // namespace fanfold::trace
