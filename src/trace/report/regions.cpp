#include "trace/report/regions.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "trace/report/time_order.h"

namespace fanfold::trace {
namespace {

using Kind = Event::Kind;
using Stack = std::vector<std::size_t>;  // of places in Pairing::regions

constexpr std::int64_t kAnyParameter = -1;

std::size_t begin_region(Pairing& pairing, const Event& begin, std::uint32_t thread, const Process& process) {
  pairing.regions.push_back({.start = begin.time,
                             .end = std::max(begin.time, process.last_seen),
                             .parameter_open = begin.parameter,
                             .parameter_close = 0,
                             .name = begin.name,
                             .thread = thread,
                             .is_finished = false});
  return pairing.regions.size() - 1;
}

void finish(Region& region, const Event& end) {
  region.end = end.time;
  region.parameter_close = end.parameter;
  region.is_finished = true;
}

void cut(Region& region, Nanoseconds time) {
  region.end = std::max(region.start, time);
  region.is_cut = true;
}

void cut_all(Pairing& pairing, std::unordered_map<std::uint32_t, Stack>& open, Nanoseconds time) {
  for (const auto& [name, stack] : open) {
    for (const std::size_t place : stack) {
      if (pairing.regions[place].is_open()) cut(pairing.regions[place], time);
    }
  }
  open.clear();
}

// Pairs a thread's own regions, and returns the events that need all threads: those of matched names, and a gap at
// each edge of a loss, whose parameter is 1 where that starts and -1 where it is over.
std::vector<Event> pair_within(Pairing& pairing, const Trace& trace, const Process& process, std::uint32_t thread) {
  std::vector<Event> shared;
  std::unordered_map<std::uint32_t, Stack> open;
  const std::vector<Event>& events = process.threads[thread].events;
  Nanoseconds known_until = events.empty() ? 0 : std::min(process.began, events.front().time);
  bool is_losing = false;
  for (const Event& event : events) {
    const bool is_gap = event.kind == Kind::gap;
    if (is_gap != std::exchange(is_losing, is_gap)) {
      shared.push_back({is_gap ? known_until : event.time, is_gap ? 1 : -1, 0, Kind::gap});
      if (is_gap) cut_all(pairing, open, known_until);
    }
    known_until = event.time;
    if (event.kind != Kind::begin && event.kind != Kind::end) continue;

    if (trace.names[event.name].is_matched) {
      shared.push_back(event);
    } else if (Stack& stack = open[event.name]; event.kind == Kind::begin) {
      stack.push_back(begin_region(pairing, event, thread, process));
    } else if (stack.empty()) {
      ++pairing.stray_ends[event.name];
    } else {
      finish(pairing.regions[stack.back()], event);
      stack.pop_back();
    }
  }
  // A pool's threads wait for work until the very end.
  for (const auto& [name, stack] : open) {
    if (process.state != Process::State::ended || !trace.names[name].is_waiting) continue;
    for (const std::size_t place : stack) pairing.regions[place].is_finished = true;
  }
  return shared;
}

// Pairs matched regions, from the events of all threads in order of time.
class Matcher {
 public:
  Matcher(Pairing& pairing, const Process& process) : pairing_(pairing), process_(process) {}

  void add(const Event& event, std::uint32_t thread) {
    if (event.kind == Kind::gap) {
      threads_losing_ += event.parameter;
      cut_all(pairing_, by_name_, event.time);
      by_parameter_.clear();
    } else if (event.kind == Kind::begin) {
      begin(event, thread);
    } else {
      end(event);
    }
  }

 private:
  void begin(const Event& event, std::uint32_t thread) {
    const std::size_t place = begin_region(pairing_, event, thread, process_);
    if (threads_losing_ > 0) {
      cut(pairing_.regions[place], event.time);
      return;
    }
    by_name_[event.name].push_back(place);
    by_parameter_[{event.name, event.parameter}].push_back(place);
  }

  void end(const Event& event) {
    Stack& of_name = by_name_[event.name];
    while (!of_name.empty() && pairing_.regions[of_name.back()].is_finished) of_name.pop_back();
    const bool takes_latest = event.parameter == kAnyParameter && !of_name.empty();
    const auto found = by_parameter_.find(
        {event.name, takes_latest ? pairing_.regions[of_name.back()].parameter_open : event.parameter});
    if (found == by_parameter_.end()) {
      ++pairing_.stray_ends[event.name];
      return;
    }
    finish(pairing_.regions[found->second.back()], event);
    found->second.pop_back();
    if (found->second.empty()) by_parameter_.erase(found);
  }

  Pairing& pairing_;
  const Process& process_;
  std::int64_t threads_losing_ = 0;
  std::unordered_map<std::uint32_t, Stack> by_name_;  // may hold finished ones too
  std::map<std::pair<std::uint32_t, std::int64_t>, Stack> by_parameter_;
};

}  // namespace

Pairing pair_events(const Trace& trace, const Process& process) {
  Pairing pairing;
  std::size_t begins = 0;
  for (const Thread& thread : process.threads) begins += std::ranges::count(thread.events, Kind::begin, &Event::kind);
  pairing.regions.reserve(begins);

  std::vector<std::vector<Event>> shared;
  for (std::uint32_t thread = 0; thread < process.threads.size(); ++thread) {
    shared.push_back(pair_within(pairing, trace, process, thread));
  }
  Matcher matcher(pairing, process);
  in_time_order({shared.begin(), shared.end()},
                [&](const Event& event, std::uint32_t thread) { matcher.add(event, thread); });

  const auto comes_first = [](const Region& left, const Region& right) {
    return left.start != right.start ? left.start < right.start : left.end > right.end;
  };
  if (!std::ranges::is_sorted(pairing.regions, comes_first)) std::ranges::stable_sort(pairing.regions, comes_first);
  return pairing;
}

std::vector<Region> pair_regions(const Trace& trace, const Process& process) {
  return pair_events(trace, process).regions;
}

}  // namespace fanfold::trace
