#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/read/trace.h"
#include "trace/report/regions.h"

namespace fanfold::trace {

// What every report is made from. Times are in seconds, and rates are over the whole trace's length.
struct Metrics {
  struct OfRegion {
    std::uint32_t name = 0;
    std::string role;
    std::int64_t count = 0;
    std::int64_t unfinished = 0;
    double total = 0;
    double own = 0;  // the total, less the regions nested in it
    // Of the finished ones, if there are any.
    double p50 = 0;
    double p99 = 0;
    double amount = 0;        // in the name's unit
    double p50_per_unit = 0;  // of those that have an amount
    double longest = 0;
    double in_loops = 0;  // the own time of the shares of parallel loops directly within it
  };
  struct OfPoint {
    std::uint32_t name = 0;
    std::string role;
    std::int64_t count = 0;
    double amount = 0;
  };
  struct OfCounter {
    std::uint32_t name = 0;
    std::string role;
    std::int64_t count = 0;
    std::int64_t least = 0;
    std::int64_t most = 0;
    std::int64_t last = 0;
  };
  // Shares of its threads' time. A thread is busy while its innermost region is not one of waiting.
  struct OfProcess {
    double busy = 0;
    double idle = 0;
    double untraced = 0;  // in no region, so neither busy nor idle
    double thread_seconds = 0;
    std::optional<std::uint32_t> mostly_in;  // the name that it was busy in for longest
    std::vector<Region> open_at_death;       // outermost first
    std::vector<std::string> doing;          // if it died or is running: a line for each thread, the most telling first
  };

  [[nodiscard]] double rate(double amount) const { return seconds > 0 ? amount / seconds : 0; }

  Nanoseconds start = 0;  // of the first process
  double seconds = 0;     // without `paused`
  double paused = 0;      // long stretches in which no process was alive
  std::int64_t events = 0;
  std::int64_t dropped = 0;
  std::int64_t stray_ends = 0;
  std::vector<OfRegion> regions;  // the costliest first
  std::vector<OfPoint> points;
  std::vector<OfCounter> counters;
  std::vector<OfProcess> processes;     // as in the trace
  std::vector<std::string> stragglers;  // a sentence each, the worst first
  std::string bottleneck;               // a sentence
};

struct Analysis {
  Trace trace;
  std::vector<std::vector<Region>> regions;  // by process
  Metrics metrics;
};

// Adds to the trace's warnings.
Analysis analyse(Trace trace);

// "rank 3", or "runner 2 (restart 1)".
std::string label_of(const Process& process);

}  // namespace fanfold::trace
