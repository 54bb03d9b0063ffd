#include "trace/report/metrics.h"

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/counted.h"
#include "base/error.h"
#include "trace/report/doing.h"
#include "trace/report/findings.h"
#include "trace/report/percentile.h"
#include "trace/report/thread_time.h"
#include "trace/report/wording.h"

namespace fanfold::trace {
namespace {

// What the threads of one role did under one name.
struct Tally {
  Metrics::OfRegion region;
  std::vector<Nanoseconds> finished;
  std::vector<Nanoseconds> unfinished;
  std::vector<double> per_unit;
  Metrics::OfPoint point;
  Metrics::OfCounter counter;
  Nanoseconds last_counted = std::numeric_limits<Nanoseconds>::min();
};
using Tallies = std::map<std::string, std::unordered_map<std::uint32_t, Tally>>;  // by role and name

double lower_median(std::vector<double>& values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

void add_count(Tally& tally, const Event& event) {
  Metrics::OfCounter& counter = tally.counter;
  if (counter.count++ == 0) counter.least = counter.most = event.parameter;
  counter.least = std::min(counter.least, event.parameter);
  counter.most = std::max(counter.most, event.parameter);
  if (event.time < tally.last_counted) return;
  tally.last_counted = event.time;
  counter.last = event.parameter;
}

void add_events(Tallies& tallies, const Trace& trace, const Process& process, const Thread& thread, Metrics& metrics) {
  auto& of_role = tallies[thread.role];
  auto& of_process = tallies[process.role];
  for (const Event& event : thread.events) {
    if (event.kind != Event::Kind::gap) ++metrics.events;
    if (event.kind == Event::Kind::counter) add_count(of_process[event.name], event);
    if (event.kind != Event::Kind::point) continue;
    Metrics::OfPoint& point = of_role[event.name].point;
    ++point.count;
    if (!trace.names[event.name].unit.empty()) point.amount += static_cast<double>(event.parameter);
  }
}

void add_regions(Tallies& tallies, const Trace& trace, std::size_t process, const std::vector<Region>& regions) {
  std::vector<Tallies::mapped_type*> by_thread;
  for (const Thread& thread : trace.processes[process].threads) by_thread.push_back(&tallies[thread.role]);
  for (const Region& region : regions) {
    Tally& tally = (*by_thread[region.thread])[region.name];
    (region.is_finished ? tally.finished : tally.unfinished).push_back(region.length());
    Metrics::OfRegion& kind = tally.region;
    kind.total += in_seconds(region.length());
    kind.longest = std::max(kind.longest, in_seconds(region.length()));
    ++kind.count;
    if (trace.names[region.name].unit.empty()) continue;
    const auto amount = static_cast<double>(region.parameter_close);
    kind.amount += amount;
    if (amount > 0) tally.per_unit.push_back(in_seconds(region.length()) / amount);
  }
}

Metrics::OfProcess add_thread_times(Tallies& tallies, const Trace& trace, const Process& process,
                                    const std::vector<Region>& regions) {
  Metrics::OfProcess shares;
  std::map<std::uint32_t, double> work;
  const std::vector<ThreadTime> times = time_of_threads(trace, process, regions);
  for (std::size_t thread = 0; thread < times.size(); ++thread) {
    Nanoseconds untraced = times[thread].total;
    for (const auto& [name, time] : times[thread].own) {
      tallies[process.threads[thread].role][name].region.own += in_seconds(time);
      (trace.names[name].is_waiting ? shares.idle : shares.busy) += in_seconds(time);
      if (!trace.names[name].is_waiting) work[name] += in_seconds(time);
      untraced -= time;
    }
    for (const auto& [name, time] : times[thread].in_loops) {
      tallies[process.threads[thread].role][name].region.in_loops += in_seconds(time);
    }
    shares.untraced += in_seconds(untraced);
  }
  shares.thread_seconds = shares.busy + shares.idle + shares.untraced;
  if (shares.thread_seconds == 0) return shares;
  for (double* share : {&shares.busy, &shares.idle, &shares.untraced}) *share /= shares.thread_seconds;
  const auto most = std::ranges::max_element(work, {}, [](const auto& entry) { return entry.second; });
  if (most != work.end()) shares.mostly_in = most->first;
  return shares;
}

void add_last_activity(Metrics::OfProcess& of_process, const Trace& trace, const Process& process,
                       const std::vector<Region>& regions) {
  if (process.state == Process::State::ended) return;
  std::vector<Region> open;
  std::ranges::copy_if(regions, std::back_inserter(open), &Region::is_open);
  of_process.doing = describe_doing(trace, process, open);
  if (process.state == Process::State::died) of_process.open_at_death = std::move(open);
}

// The heaviest first, and otherwise by role and name.
template <class Row, class Weight>
void sort_rows(std::vector<Row>& rows, Weight Row::* weight) {
  std::ranges::sort(rows, [&](const Row& left, const Row& right) {
    return std::tie(right.*weight, left.role, left.name) < std::tie(left.*weight, right.role, right.name);
  });
}

void add_rows(Metrics& metrics, const Trace& trace, Tallies& tallies) {
  for (auto& [role, by_name] : tallies) {
    for (auto& [name, tally] : by_name) {
      if (tally.region.count > 0) {
        std::vector<Nanoseconds>& lengths = tally.finished.empty() ? tally.unfinished : tally.finished;
        tally.region.unfinished = std::ssize(tally.unfinished);
        tally.region.p50 = percentile(lengths, 0.5);
        tally.region.p99 = percentile(lengths, 0.99);
        tally.region.p50_per_unit = lower_median(tally.per_unit);
        if (trace.names[name].is_matched) tally.region.own = tally.region.total;
      }
      const auto add = [&](auto& rows, auto& row) {
        row.name = name;
        row.role = role;
        if (row.count > 0) rows.push_back(row);
      };
      add(metrics.regions, tally.region);
      add(metrics.points, tally.point);
      add(metrics.counters, tally.counter);
    }
  }
  sort_rows(metrics.regions, &Metrics::OfRegion::total);
  sort_rows(metrics.points, &Metrics::OfPoint::count);
  sort_rows(metrics.counters, &Metrics::OfCounter::count);
}

// As when a folder is used for a second job, or a job is resumed later.
void leave_out_pauses(Metrics& metrics, Trace& trace) {
  constexpr double kLeastSeconds = 60;
  std::vector<const Process*> by_start;
  for (const Process& process : trace.processes) by_start.push_back(&process);
  std::ranges::stable_sort(by_start, {}, &Process::began);
  std::optional<Nanoseconds> alive_until;
  for (const Process* process : by_start) {
    const double pause = in_seconds(process->began - alive_until.value_or(process->began));
    alive_until = std::max(alive_until.value_or(process->last_seen), process->last_seen);
    if (pause < kLeastSeconds) continue;
    metrics.paused += pause;
    trace.warnings.push_back(
        text("nothing ran for {} before {} began, which the length and the rates leave out; if that is another job, "
             "give each its own folder",
             duration_text(pause), label_of(*process)));
  }
  metrics.seconds -= metrics.paused;
}

void add_extent(Metrics& metrics, const Trace& trace) {
  if (trace.processes.empty()) return;
  metrics.start = std::ranges::min_element(trace.processes, {}, &Process::began)->began;
  for (const Process& process : trace.processes) {
    metrics.dropped += static_cast<std::int64_t>(std::min(process.dropped, std::uint64_t{1} << 48U));
    for (const Thread& thread : process.threads) {
      if (!thread.events.empty()) metrics.start = std::min(metrics.start, thread.events.front().time);
    }
  }
  metrics.seconds =
      in_seconds(std::ranges::max_element(trace.processes, {}, &Process::last_seen)->last_seen - metrics.start);
}

}  // namespace

Analysis analyse(Trace trace) {
  Analysis analysis;
  Metrics& metrics = analysis.metrics;
  Tallies tallies;
  std::map<std::uint32_t, std::pair<std::int64_t, const Process*>> stray_ends;  // how many, and the first with any
  for (std::size_t i = 0; i < trace.processes.size(); ++i) {
    const Process& process = trace.processes[i];
    Pairing pairing = pair_events(trace, process);
    for (const auto& [name, count] : pairing.stray_ends) {
      stray_ends.try_emplace(name, 0, &process).first->second.first += count;
      metrics.stray_ends += count;
    }
    for (const Thread& thread : process.threads) add_events(tallies, trace, process, thread, metrics);
    add_regions(tallies, trace, i, pairing.regions);
    metrics.processes.push_back(add_thread_times(tallies, trace, process, pairing.regions));
    add_last_activity(metrics.processes.back(), trace, process, pairing.regions);
    analysis.regions.push_back(std::move(pairing.regions));
  }
  add_rows(metrics, trace, tallies);
  add_extent(metrics, trace);
  leave_out_pauses(metrics, trace);
  for (const auto& [name, stray] : stray_ends) {
    trace.warnings.push_back(text("{} has {} with no begin, first on {}{}", in_backquotes(trace.names[name].text),
                                  counted(stray.first, "end"), label_of(*stray.second),
                                  stray.second->dropped > 0 ? ", which dropped events" : ""));
  }
  analysis.trace = std::move(trace);
  add_findings(analysis);
  return analysis;
}

std::string label_of(const Process& process) {
  return text("{} {}{}", process.role, process.rank, process.restart > 0 ? text(" (restart {})", process.restart) : "");
}

}  // namespace fanfold::trace
