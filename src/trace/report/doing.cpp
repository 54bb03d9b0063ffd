#include "trace/report/doing.h"

#include <algorithm>
#include <array>

#include "base/counted.h"
#include "base/error.h"
#include "trace/report/wording.h"

namespace fanfold::trace {
namespace {

// The first and the last few.
std::string listed(const Trace& trace, const std::vector<Region>& regions, std::string_view separator) {
  constexpr std::size_t kLast = 3;
  std::string list;
  for (std::size_t i = 0; i < regions.size(); ++i) {
    if (i > 0) list += separator;
    if (i == 1 && regions.size() > kLast + 2) {
      i = regions.size() - kLast;
      list += text("{} more{}", with_separators(static_cast<std::int64_t>(i) - 1), separator);
    }
    const Region& region = regions[i];
    list += text("{} ({}) {}", in_backquotes(trace.names[region.name].text), region.parameter_open,
                 region.length() == 0 ? "just begun" : "for " + duration_text(in_seconds(region.length())));
  }
  return list;
}

std::string last_event(const Trace& trace, const Process& process, const Event& event) {
  constexpr std::array kKinds{"the begin of", "the end of", "the point", "the counter"};
  return text("its last event was {} {} ({}), {} earlier", kKinds.at(static_cast<std::size_t>(event.kind)),
              in_backquotes(trace.names[event.name].text), event.parameter,
              duration_text(in_seconds(process.last_seen - event.time)));
}

std::string doing(const Trace& trace, const Process& process, const Thread& thread, const std::vector<Region>& open) {
  if (thread.events.back().kind == Event::Kind::gap) return "unknown, because its last events were lost";
  const bool has_gap = std::ranges::find(thread.events, Event::Kind::gap, &Event::kind) != thread.events.end();
  if (open.empty()) {
    return text("in no {}region; {}", has_gap ? "known " : "", last_event(trace, process, thread.events.back()));
  }
  return text("in {}{}", listed(trace, open, " > "), has_gap ? ", and perhaps in others whose begins were lost" : "");
}

}  // namespace

std::vector<std::string> describe_doing(const Trace& trace, const Process& process, const std::vector<Region>& open) {
  std::vector<std::vector<Region>> by_thread(process.threads.size());
  std::vector<Region> matched;
  for (const Region& region : open) {
    (trace.names[region.name].is_matched ? matched : by_thread[region.thread]).push_back(region);
  }

  enum Interest : std::uint8_t { working, in_flight, waiting, outside, levels };
  std::array<std::vector<std::string>, levels> by_interest;
  if (!matched.empty()) by_interest[in_flight].push_back("in flight: " + listed(trace, matched, ", "));
  for (std::size_t i = 0; i < process.threads.size(); ++i) {
    const Thread& thread = process.threads[i];
    if (thread.events.empty()) continue;
    Interest interest = outside;
    if (!by_thread[i].empty()) interest = trace.names[by_thread[i].back().name].is_waiting ? waiting : working;
    const std::string role = thread.role == process.role ? "" : text(" ({})", shortened(thread.role, 30));
    by_interest[interest].push_back(
        text("thread {}{}: {}", thread.id, role, doing(trace, process, thread, by_thread[i])));
  }

  std::vector<std::string> lines;
  for (const std::vector<std::string>& some : by_interest) lines.insert(lines.end(), some.begin(), some.end());
  if (lines.empty()) lines.emplace_back("unknown, because there are no events of it");
  return lines;
}

}  // namespace fanfold::trace
