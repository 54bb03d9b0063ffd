#include "trace/report/findings.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "trace/report/own_names.h"
#include "trace/report/stragglers.h"
#include "trace/report/wording.h"

namespace fanfold::trace {
namespace {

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

// Only the thread that starts a loop knows what it is for, so all threads' shares are dealt out as those threads' were.
std::map<std::uint32_t, double> shares_of_loops(const Metrics& metrics, double all_shares) {
  std::map<std::uint32_t, double> seconds;
  double known = 0;
  for (const Metrics::OfRegion& kind : metrics.regions) {
    if (kind.in_loops > 0) seconds[kind.name] += kind.in_loops;
    known += kind.in_loops;
  }
  for (auto& [name, part] : seconds) part *= all_shares / known;
  return seconds;
}

Costliest costliest_names(const Trace& trace, const Metrics& metrics) {
  std::map<std::uint32_t, double> own;
  for (const Metrics::OfRegion& kind : metrics.regions) own[kind.name] += kind.own;
  std::map<std::uint32_t, double> in_loops;
  if (const auto share = OwnNames(trace).share()) {
    in_loops = shares_of_loops(metrics, own[*share]);
    if (!in_loops.empty()) own.erase(*share);
  }
  Costliest costliest;
  for (const auto& [id, alone] : own) {
    const EventName& name = trace.names[id];
    const double seconds = alone + in_loops[id];
    Cost& on_threads = name.is_waiting ? costliest.wait : costliest.work;
    Cost& most = name.is_matched ? costliest.matched : on_threads;
    if (seconds <= most.seconds) continue;
    most = Cost{in_backquotes(name.text) + (in_loops[id] > seconds / 20 ? " with its parallel work" : ""), seconds};
  }
  return costliest;
}

std::string bottleneck(const Trace& trace, const Metrics& metrics, const std::vector<Straggler>& uneven) {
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
  if (!uneven.empty()) {
    const Straggler& worst = *std::ranges::max_element(uneven, {}, &Straggler::excess);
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

void add_findings(Analysis& analysis) {
  const Trace& trace = analysis.trace;
  Metrics& metrics = analysis.metrics;
  std::vector<Straggler> all = overworked_ranks(trace, metrics);
  std::ranges::move(long_regions(analysis), std::back_inserter(all));
  metrics.bottleneck = bottleneck(trace, metrics, all);
  if (metrics.paused == 0) std::ranges::move(late_ranks(trace, metrics), std::back_inserter(all));
  std::ranges::stable_sort(all, std::greater(), &Straggler::excess);
  for (const Straggler& straggler : all) metrics.stragglers.push_back(straggler.clause + '.');
}

}  // namespace fanfold::trace
