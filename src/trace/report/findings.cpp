#include "trace/report/findings.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "trace/report/wording.h"

namespace fanfold::trace {
namespace {

// A straggler exceeds the median by one of these factors, and by enough time to matter.
constexpr double kBusyFactor = 1.5;
constexpr double kLateFactor = 1.25;
constexpr double kRegionFactor = 10;
constexpr double kLeastShareOfTrace = 0.05;
constexpr double kLeastSeconds = 0.01;

struct Straggler {
  double excess;  // in seconds
  std::string clause;
};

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

std::vector<Straggler> overworked_ranks(const Trace& trace, const Metrics& metrics) {
  Measures busy;
  for (std::size_t i = 0; i < trace.processes.size(); ++i) {
    Measure& rank = busy[trace.processes[i].role][trace.processes[i].rank];
    rank = {rank.seconds + (metrics.processes[i].busy * metrics.processes[i].thread_seconds), i};
  }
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

double excess_of(const Metrics::OfRegion& kind) { return in_seconds(kind.longest.length()) - kind.p50; }

// Whether the longest of one kind is long mostly because it holds the longest of the other.
bool is_explained_by(const Metrics::OfRegion& outer, const Metrics::OfRegion& inner) {
  return outer.process_of_longest == inner.process_of_longest && outer.longest.thread == inner.longest.thread &&
         outer.longest.start <= inner.longest.start && inner.longest.end <= outer.longest.end &&
         inner.longest.length() < outer.longest.length() && excess_of(inner) > excess_of(outer) / 2;
}

std::vector<Straggler> long_regions(const Trace& trace, const Metrics& metrics) {
  std::vector<const Metrics::OfRegion*> kinds;
  for (const Metrics::OfRegion& kind : metrics.regions) {
    if (trace.names[kind.name].is_waiting) continue;
    if (stands_out(in_seconds(kind.longest.length()), kind.p50, kRegionFactor, metrics)) kinds.push_back(&kind);
  }
  std::vector<Straggler> found;
  for (const Metrics::OfRegion* kind : kinds) {
    const EventName& name = trace.names[kind->name];
    const auto explains = [&](const Metrics::OfRegion* inner) {
      return !name.is_matched && !trace.names[inner->name].is_matched && is_explained_by(*kind, *inner);
    };
    if (std::ranges::any_of(kinds, explains)) continue;
    const Region& longest = kind->longest;
    found.push_back({excess_of(*kind), text("{} ({}) on {} took {}{}, against a median of {}", in_backquotes(name.text),
                                            longest.parameter_open, label_of(trace.processes[kind->process_of_longest]),
                                            longest.is_finished ? "" : "at least ",
                                            duration_text(in_seconds(longest.length())), duration_text(kind->p50))});
  }
  return found;
}

struct Cost {
  std::string text;
  double seconds = 0;
};

// The names that took the most time, whatever the role.
struct Costliest {
  Cost work;
  Cost wait;
  Cost matched;
};

Costliest costliest_names(const Trace& trace, const Metrics& metrics) {
  std::map<std::uint32_t, double> own;
  for (const Metrics::OfRegion& kind : metrics.regions) own[kind.name] += kind.own;
  Costliest costliest;
  for (const auto& [id, seconds] : own) {
    const EventName& name = trace.names[id];
    Cost& on_threads = name.is_waiting ? costliest.wait : costliest.work;
    Cost& most = name.is_matched ? costliest.matched : on_threads;
    if (seconds > most.seconds) most = Cost{in_backquotes(name.text), seconds};
  }
  return costliest;
}

std::string bottleneck(const Trace& trace, const Metrics& metrics, const std::vector<Straggler>& overworked) {
  double all = 0;
  double busy = 0;
  double idle = 0;
  for (const Metrics::OfProcess& process : metrics.processes) {
    all += process.thread_seconds;
    busy += process.busy * process.thread_seconds;
    idle += process.idle * process.thread_seconds;
  }
  const Costliest costliest = costliest_names(trace, metrics);
  if (busy + idle == 0) {
    if (costliest.matched.seconds == 0) return "No time was recorded in any region, so there is no bottleneck to name.";
    return text("{} takes the most time: {} in all, in regions that may overlap.", costliest.matched.text,
                duration_text(costliest.matched.seconds));
  }

  const auto share = [&](double seconds) { return share_text(seconds / all); };
  const std::string waiting = text("{} of their time waiting, longest in {}", share(idle), costliest.wait.text);
  const bool waits_much = idle > all / 10;
  if (!overworked.empty()) {
    const Straggler& worst = *std::ranges::max_element(overworked, {}, &Straggler::excess);
    if (worst.excess > metrics.seconds / 4) {
      return text("The load is uneven: {}{}.", worst.clause, waits_much ? "; threads spend " + waiting : "");
    }
  }
  const std::string work =
      busy > 0 ? text("; the costliest work is {}, at {}", costliest.work.text, share(costliest.work.seconds)) : "";
  if (all - busy - idle > all / 2) {
    return text("Threads spend {} of their time in no region, so the trace may miss the bottleneck{}.",
                share(all - busy - idle), work);
  }
  if (idle > costliest.work.seconds) return text("Threads spend {}{}.", waiting, work);
  return text("{} is the costliest work, at {} of all threads' time{}.", costliest.work.text,
              share(costliest.work.seconds), waits_much ? "; they spend " + waiting : "");
}

}  // namespace

void add_findings(const Trace& trace, Metrics& metrics) {
  std::vector<Straggler> all = overworked_ranks(trace, metrics);
  metrics.bottleneck = bottleneck(trace, metrics, all);
  for (const auto& more : {late_ranks(trace, metrics), long_regions(trace, metrics)}) {
    all.insert(all.end(), more.begin(), more.end());
  }
  std::ranges::stable_sort(all, std::greater(), &Straggler::excess);
  for (const Straggler& straggler : all) metrics.stragglers.push_back(straggler.clause + '.');
}

}  // namespace fanfold::trace
