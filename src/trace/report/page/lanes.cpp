#include "trace/report/page/lanes.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>

namespace fanfold::trace {
namespace {

constexpr std::size_t kMostRows = 16;

// Regions come by start, so the first free row of a nested one is its depth.
void place(const Region& region, Lane& lane) {
  const auto is_free = [&](const Row& row) { return row.back().end <= region.start; };
  if (const auto row = std::ranges::find_if(lane.rows, is_free); row != lane.rows.end()) {
    row->push_back(region);
  } else if (lane.rows.size() < kMostRows) {
    lane.rows.push_back({region});
  } else {
    lane.rows.back().push_back(region);
    lane.is_crowded = true;
  }
}

Region span_of(const Event& event, Nanoseconds end) {
  return {.start = event.time,
          .end = end,
          .parameter_open = event.parameter,
          .parameter_close = 0,
          .name = event.name,
          .thread = 0,
          .is_finished = true};
}

}  // namespace

std::vector<Lane> lanes_of(const Trace& trace, const Process& process, const std::vector<Region>& regions) {
  using Kind = Lane::Kind;
  std::map<std::pair<Kind, std::uint32_t>, Lane> found;
  for (const Region& region : regions) {
    const bool is_matched = trace.names[region.name].is_matched;
    place(region, is_matched ? found[{Kind::matched, region.name}] : found[{Kind::thread, region.thread}]);
  }
  for (std::uint32_t thread = 0; thread < process.threads.size(); ++thread) {
    const std::vector<Event>& events = process.threads[thread].events;
    for (std::size_t i = 0; i < events.size(); ++i) {
      const Event& event = events[i];
      if (event.kind == Event::Kind::point) {
        found[{Kind::thread, thread}].points.push_back(span_of(event, event.time));
      } else if (event.kind == Event::Kind::counter) {
        found[{Kind::counter, event.name}].points.push_back(span_of(event, event.time));
      } else if (event.kind == Event::Kind::gap) {
        const Nanoseconds end = i + 1 < events.size() ? events[i + 1].time : process.last_seen;
        found[{Kind::thread, thread}].gaps.push_back(span_of(event, end));
      }
    }
  }

  std::vector<Lane> lanes;
  for (auto& [key, lane] : found) {
    lane.kind = key.first;
    lane.subject = key.second;
    if (lane.kind == Kind::counter) std::ranges::stable_sort(lane.points, {}, &Region::start);
    lanes.push_back(std::move(lane));
  }
  return lanes;
}

}  // namespace fanfold::trace
