#include "trace/report/findings.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "trace/report/own_names.h"
#include "trace/report/runners.h"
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

// As if the threads that run tasks were all there is, since the root and the service threads are meant to wait.
Metrics of_model_threads(const Trace& trace, const Metrics& metrics) {
  Metrics part{.seconds = metrics.seconds};
  for (const Metrics::OfRegion& kind : metrics.regions) {
    const EventName& name = trace.names[kind.name];
    if (kind.role != "model" || name.is_matched) continue;
    part.regions.push_back(kind);
    part.processes.push_back(
        {.busy = name.is_waiting ? 0.0 : 1.0, .idle = name.is_waiting ? 1.0 : 0.0, .thread_seconds = kind.own});
  }
  return part;
}

std::string bottleneck(const Trace& trace, const Metrics& metrics, const std::vector<Straggler>& uneven,
                       bool is_of_models) {
  const std::string_view threads = is_of_models ? "model threads" : "threads";
  const std::string_view subject = is_of_models ? "Model threads" : "Threads";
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
      return text("The load is uneven: {}{}.", worst.clause, waits_much ? text("; {} spend {}", threads, waiting) : "");
    }
  }
  const std::string work =
      busy > 0 ? text("; the costliest work is {}, at {}", costliest.work.text, share(costliest.work.seconds)) : "";
  if (all - busy - idle > all / 2) {
    return text("Threads spend {} of their time in no region, so the trace may miss the bottleneck{}.",
                share(all - busy - idle), work);
  }
  if (idle > costliest.work.seconds) return text("{} spend {}{}.", subject, waiting, work);
  return text("{} is the costliest work, at {} of all {}' time{}.", costliest.work.text, share(costliest.work.seconds),
              threads, waits_much ? "; they spend " + waiting : "");
}

}  // namespace

void add_findings(Analysis& analysis) {
  const Trace& trace = analysis.trace;
  Metrics& metrics = analysis.metrics;
  // Runners come, go and take work as they can, so one that did more or ended later has held nothing up.
  const bool are_ranks_alike = !has_runners(analysis);
  std::vector<Straggler> all;
  if (are_ranks_alike) all = overworked_ranks(trace, metrics);
  std::ranges::move(long_regions(analysis), std::back_inserter(all));
  const Metrics models = are_ranks_alike ? Metrics() : of_model_threads(trace, metrics);
  const bool is_of_models = !models.regions.empty();
  metrics.bottleneck = bottleneck(trace, is_of_models ? models : metrics, all, is_of_models);
  if (are_ranks_alike && metrics.paused == 0) std::ranges::move(late_ranks(trace, metrics), std::back_inserter(all));
  std::ranges::stable_sort(all, std::greater(), &Straggler::excess);
  for (const Straggler& straggler : all) metrics.stragglers.push_back(straggler.clause + '.');
}

}  // namespace fanfold::trace
