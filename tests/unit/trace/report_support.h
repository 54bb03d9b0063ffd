#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "trace/report/metrics.h"

// Traces written by hand, with times in milliseconds.
namespace fanfold::trace::by_hand {

enum Names : std::uint32_t { step, solve, wait, job };

constexpr Nanoseconds kMillisecond = 1'000'000;

inline Event begin(Nanoseconds time, Names name, std::int64_t parameter = 0) {
  return {time * kMillisecond, parameter, name, Event::Kind::begin};
}
inline Event end(Nanoseconds time, Names name, std::int64_t parameter = 0) {
  return {time * kMillisecond, parameter, name, Event::Kind::end};
}
inline Event gap(Nanoseconds time) { return {time * kMillisecond, 0, 0, Event::Kind::gap}; }

inline Process process_of(std::vector<std::vector<Event>> threads, Nanoseconds last_seen,
                          Process::State state = Process::State::ended) {
  Process process{.role = "rank", .host = "here", .state = state, .last_seen = last_seen * kMillisecond};
  for (std::vector<Event>& events : threads) {
    process.threads.push_back({std::ssize(process.threads) + 1, "rank", std::move(events)});
  }
  return process;
}

inline Trace trace_of(std::vector<Process> processes) {
  Trace trace{.names = {{"step"}, {"solve"}, {.text = "wait", .is_waiting = true}, {.text = "job", .is_matched = true}},
              .processes = std::move(processes)};
  int rank = 0;
  for (Process& process : trace.processes) process.rank = rank++;
  return trace;
}

inline Analysis analysis_of(std::vector<Process> processes) { return analyse(trace_of(std::move(processes))); }

}  // namespace fanfold::trace::by_hand
