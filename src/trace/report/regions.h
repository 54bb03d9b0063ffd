#pragma once

#include <cstdint>
#include <map>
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
  bool is_cut = false;  // unfinished because events were lost, so it may well have ended

  [[nodiscard]] Nanoseconds length() const { return end - start; }
  [[nodiscard]] bool is_open() const { return !is_finished && !is_cut; }
};

struct Pairing {
  std::vector<Region> regions;                       // by start, the longer first
  std::map<std::uint32_t, std::int64_t> stray_ends;  // those with no begin, by name
};

// No pair reaches across a gap: for a matched region, across that of any thread.
Pairing pair_events(const Trace& trace, const Process& process);

// A process's begins and ends in pairs, by start, the longer first.
std::vector<Region> pair_regions(const Trace& trace, const Process& process);

}  // namespace fanfold::trace
