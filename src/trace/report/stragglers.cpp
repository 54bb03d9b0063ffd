#include "trace/report/stragglers.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/error.h"
#include "trace/report/own_names.h"
#include "trace/report/wording.h"

namespace fanfold::trace {
namespace {

// A straggler exceeds the median by one of these factors, and by enough time to matter.
constexpr double kBusyFactor = 1.5;
constexpr double kLateFactor = 1.25;
constexpr double kRegionFactor = 10;
constexpr double kLeastShareOfTrace = 0.05;
constexpr double kLeastSeconds = 0.01;
constexpr std::int64_t kLeastRegions = 5;
// Of one process's long regions, since each takes a pass over what it holds.
constexpr std::size_t kMostExamined = 64;

// A number of seconds for one rank, whose latest process this is.
struct Measure {
  double seconds = 0;
  std::size_t process = 0;
};
using Measures = std::map<std::string, std::map<int, Measure>>;  // by role and rank

struct Outlier {
  Measure worst;
  double median;
  std::string others;  // a clause, if more ranks stand out
};

bool stands_out(double seconds, double median, double factor, const Metrics& metrics) {
  return seconds > median * factor && seconds - median > std::max(kLeastSeconds, metrics.seconds * kLeastShareOfTrace);
}

// At most one for each role. The median is the lower one, so that one of two ranks can stand out.
std::vector<Outlier> outliers(const Measures& measures, double factor, const Metrics& metrics) {
  std::vector<Outlier> found;
  for (const auto& [role, by_rank] : measures) {
    std::vector<Measure> ranks;
    for (const auto& [rank, measure] : by_rank) ranks.push_back(measure);
    std::ranges::stable_sort(ranks, {}, &Measure::seconds);
    const double median = ranks[(ranks.size() - 1) / 2].seconds;
    const auto count = std::ranges::count_if(
        ranks, [&](const Measure& rank) { return stands_out(rank.seconds, median, factor, metrics); });
    if (count == 0) continue;
    found.push_back({ranks.back(), median, count > 1 ? text(" (the worst of {} that stand out)", count) : ""});
  }
  return found;
}

struct LongRegion {
  const Metrics::OfRegion* kind;
  const Region* region;
  double expected;  // in seconds
  double seconds;
  std::optional<std::uint32_t> mostly_in;

  [[nodiscard]] double excess() const { return seconds - expected; }
};

bool holds(const Region& outer, const Region& inner) {
  return &outer != &inner && outer.thread == inner.thread && outer.start <= inner.start && inner.end <= outer.end;
}

// Those that stand out by their length alone, the worst first. A large amount may take as much longer as it is larger.
std::vector<LongRegion> suspects(const Analysis& analysis, const OwnNames& own, std::size_t process) {
  const auto& [trace, regions, metrics] = analysis;
  std::vector<LongRegion> found;
  for (const Region& region : regions[process]) {
    const double seconds = in_seconds(region.length());
    if (!stands_out(seconds, 0, kRegionFactor, metrics)) continue;
    if (trace.names[region.name].is_waiting || own.is_set_up(region.name) || own.is_mixed(region.name)) continue;
    const std::string& role = trace.processes[process].threads[region.thread].role;
    const auto kind = std::ranges::find_if(
        metrics.regions, [&](const Metrics::OfRegion& each) { return each.name == region.name && each.role == role; });
    const double expected = std::max(kind->p50, kind->p50_per_unit * static_cast<double>(region.parameter_close));
    if (kind->count < kLeastRegions || !stands_out(seconds, expected, kRegionFactor, metrics)) continue;
    found.push_back({&*kind, &region, expected, seconds, {}});
  }
  std::ranges::stable_sort(found, std::greater(), &LongRegion::excess);
  found.resize(std::min(found.size(), kMostExamined));
  return found;
}

// Takes off the waiting and the set-up, which are not its fault, and finds the innermost name that fills half the rest.
void look_inside(LongRegion& suspect, const Trace& trace, const OwnNames& own, std::span<const Region> regions) {
  const Region& outer = *suspect.region;
  if (trace.names[outer.name].is_matched) return;
  std::map<std::uint32_t, double> work;
  std::vector<const Region*> around;
  Nanoseconds excused_until = outer.start;
  for (const Region& inner : regions.subspan(&outer - regions.data())) {
    if (inner.start > outer.end) break;
    if (!holds(outer, inner) || trace.names[inner.name].is_matched || inner.start < excused_until) continue;
    const double seconds = in_seconds(inner.length());
    while (!around.empty() && !holds(*around.back(), inner)) around.pop_back();
    if (trace.names[inner.name].is_waiting || own.is_set_up(inner.name)) {
      excused_until = inner.end;
      suspect.seconds -= seconds;
      for (const Region* parent : around) work[parent->name] -= seconds;
    } else if (inner.name != outer.name && inner.name != own.share()) {
      work[inner.name] += seconds;
      around.push_back(&inner);
    }
  }
  for (const auto& [name, seconds] : work) {
    if (seconds > suspect.seconds / 2 && (!suspect.mostly_in || seconds < work[*suspect.mostly_in])) {
      suspect.mostly_in = name;
    }
  }
}

std::string clause_of(const LongRegion& found, const Trace& trace, const Process& process) {
  const Region& region = *found.region;
  const bool was_excused = found.seconds < 0.9 * in_seconds(region.length());
  return text("{} ({}) on {} {} {}{}, against a median of {}{}{}", in_backquotes(trace.names[region.name].text),
              region.parameter_open, label_of(process), was_excused ? "worked for" : "took",
              region.is_finished ? "" : "at least ", duration_text(found.seconds), duration_text(found.expected),
              found.expected > found.kind->p50 ? " for that amount" : "",
              found.mostly_in ? ", mostly in " + in_backquotes(trace.names[*found.mostly_in].text) : "");
}

}  // namespace

std::vector<Straggler> overworked_ranks(const Trace& trace, const Metrics& metrics) {
  Measures busy;
  for (std::size_t i = 0; i < trace.processes.size(); ++i) {
    Measure& rank = busy[trace.processes[i].role][trace.processes[i].rank];
    rank = {rank.seconds + (metrics.processes[i].busy * metrics.processes[i].thread_seconds), i};
  }
  // A rank that died early did less for that reason, and would make the others seem overworked.
  const auto died_early = [&](const auto& rank) {
    const Process& process = trace.processes[rank.second.process];
    const double missed = metrics.seconds + metrics.paused - in_seconds(process.last_seen - metrics.start);
    return process.state == Process::State::died && missed > metrics.seconds / 4;
  };
  for (auto& [role, by_rank] : busy) std::erase_if(by_rank, died_early);
  std::erase_if(busy, [](const auto& role) { return role.second.empty(); });
  std::vector<Straggler> found;
  for (const auto& [worst, median, others] : outliers(busy, kBusyFactor, metrics)) {
    const Process& process = trace.processes[worst.process];
    const auto& mostly_in = metrics.processes[worst.process].mostly_in;
    found.push_back(
        {worst.seconds - median,
         text("{}{} was busy for {}{}, against a median of {}{}", label_of(process), others,
              duration_text(worst.seconds), process.restart > 0 ? " over all its runs" : "", duration_text(median),
              mostly_in ? ", longest in " + in_backquotes(trace.names[*mostly_in].text) : "")});
  }
  return found;
}

std::vector<Straggler> late_ranks(const Trace& trace, const Metrics& metrics) {
  Measures ends;
  for (std::size_t i = 0; i < trace.processes.size(); ++i) {
    const Process& process = trace.processes[i];
    if (process.state != Process::State::ended) continue;
    ends[process.role][process.rank] = {in_seconds(process.last_seen - metrics.start), i};
  }
  std::vector<Straggler> found;
  for (const auto& [worst, median, others] : outliers(ends, kLateFactor, metrics)) {
    found.push_back({worst.seconds - median,
                     text("{}{} finished {} later than the median of its role",
                          label_of(trace.processes[worst.process]), others, duration_text(worst.seconds - median))});
  }
  return found;
}

std::vector<Straggler> long_regions(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const OwnNames own(trace);
  std::map<const Metrics::OfRegion*, Straggler> worst;
  for (std::size_t process = 0; process < trace.processes.size(); ++process) {
    std::vector<LongRegion> found = suspects(analysis, own, process);
    for (LongRegion& each : found) look_inside(each, trace, own, analysis.regions[process]);
    std::erase_if(found, [&](const LongRegion& each) {
      return !stands_out(each.seconds, each.expected, kRegionFactor, analysis.metrics);
    });
    for (const LongRegion& each : found) {
      const auto is_around = [&](const LongRegion& outer) {
        return outer.region < each.region && holds(*outer.region, *each.region) &&
               !trace.names[outer.region->name].is_matched && !trace.names[each.region->name].is_matched;
      };
      if (std::ranges::any_of(found, is_around)) continue;
      Straggler& of_kind = worst[each.kind];
      if (each.excess() > of_kind.excess) of_kind = {each.excess(), clause_of(each, trace, trace.processes[process])};
    }
  }
  std::vector<Straggler> stragglers;
  for (auto& [kind, straggler] : worst) stragglers.push_back(std::move(straggler));
  return stragglers;
}

}  // namespace fanfold::trace
