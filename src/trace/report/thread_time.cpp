#include "trace/report/thread_time.h"

#include <algorithm>
#include <limits>

#include "trace/report/own_names.h"

namespace fanfold::trace {
namespace {

// One thread's regions, met in order of their starts.
struct Sweep {
  void advance(Nanoseconds until, ThreadTime& time) {
    while (!begun.empty()) {
      const Region& innermost = *begun.back();
      if (const Nanoseconds stop = std::min(innermost.end, until); stop > now) {
        time.own[innermost.name] += stop - now;
        if (innermost.name == share && begun.size() > 1) time.in_loops[begun[begun.size() - 2]->name] += stop - now;
        now = stop;
      }
      if (innermost.end > until) break;
      begun.pop_back();
    }
    now = until;
  }

  std::optional<std::uint32_t> share;
  std::vector<const Region*> begun;  // where regions overlap, some below the top have ended
  Nanoseconds now = 0;
  Nanoseconds last_end = std::numeric_limits<Nanoseconds>::min();
};

Nanoseconds time_between_events(const std::vector<Event>& events) {
  Nanoseconds total = 0;
  for (std::size_t i = 1; i < events.size(); ++i) {
    const bool is_known = events[i - 1].kind != Event::Kind::gap && events[i].kind != Event::Kind::gap;
    if (is_known) total += events[i].time - events[i - 1].time;
  }
  return total;
}

}  // namespace

std::vector<ThreadTime> time_of_threads(const Trace& trace, const Process& process,
                                        const std::vector<Region>& regions) {
  std::vector<ThreadTime> times(process.threads.size());
  std::vector<Sweep> sweeps(process.threads.size(), {.share = OwnNames(trace).share()});
  for (const Region& region : regions) {
    if (trace.names[region.name].is_matched) continue;
    Sweep& sweep = sweeps[region.thread];
    sweep.advance(region.start, times[region.thread]);
    sweep.begun.push_back(&region);
    sweep.last_end = std::max(sweep.last_end, region.end);
  }
  for (std::size_t thread = 0; thread < times.size(); ++thread) {
    const std::vector<Event>& events = process.threads[thread].events;
    sweeps[thread].advance(std::numeric_limits<Nanoseconds>::max(), times[thread]);
    times[thread].total = time_between_events(events);
    if (!events.empty())
      times[thread].total += std::max(sweeps[thread].last_end, events.back().time) - events.back().time;
  }
  return times;
}

}  // namespace fanfold::trace
