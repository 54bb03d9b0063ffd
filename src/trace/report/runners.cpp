#include "trace/report/runners.h"

#include <algorithm>
#include <array>
#include <map>

#include "trace/report/percentile.h"
#include "trace/report/wording.h"

namespace fanfold::trace {
namespace {

using namespace std::string_view_literals;
using Share = RunnerMetrics::Share;

constexpr std::string_view kRequest = "request: ";
// In the order in which they are shown. One that ends in a space stands for all names that begin so.
constexpr std::array kRegionNames{// Of a model thread.
                                  "model"sv, "weight"sv, "log_weight"sv, "store state"sv, "talk to service"sv,
                                  "wait for state"sv, "wait for folder"sv, "wait for task"sv,
                                  // Of a service thread.
                                  "request wait"sv, "service loop"sv, "handle "sv, "prefetch from peer"sv,
                                  "load from folder"sv, "send state"sv, "copy to folder"sv, "delete state"sv,
                                  // Of the root.
                                  "ensemble"sv, "cycle"sv, "task"sv, "resample"sv, "checkpoint"sv,
                                  "wait for checkpoint"sv, "wait for runners"sv};
constexpr std::array kRoles{"model"sv, "service"sv, "root"sv};

std::int64_t points_named(const Analysis& analysis, std::string_view name) {
  std::int64_t count = 0;
  for (const Metrics::OfPoint& kind : analysis.metrics.points) {
    if (analysis.trace.names[kind.name].text == name) count += kind.count;
  }
  return count;
}

std::vector<const Region*> finished_regions(const Analysis& analysis, std::string_view name) {
  const auto& names = analysis.trace.names;
  const auto id = std::ranges::find(names, name, &EventName::text) - names.begin();
  std::vector<const Region*> found;
  for (const std::vector<Region>& of_process : analysis.regions) {
    for (const Region& region : of_process) {
      if (region.name == id && region.is_finished) found.push_back(&region);
    }
  }
  return found;
}

RunnerMetrics::Lengths lengths_of(const std::vector<const Region*>& regions) {
  if (regions.empty()) return {};
  std::vector<Nanoseconds> lengths;
  double total = 0;
  for (const Region* region : regions) total += in_seconds(lengths.emplace_back(region->length()));
  return {std::ssize(lengths), total, percentile(lengths, 0.5), percentile(lengths, 0.99), percentile(lengths, 1)};
}

std::vector<Share> requests_by_kind(const Analysis& analysis) {
  std::map<std::string_view, std::int64_t> counts;
  for (const Metrics::OfPoint& kind : analysis.metrics.points) {
    const std::string_view name = analysis.trace.names[kind.name].text;
    if (name.starts_with(kRequest)) counts[name.substr(kRequest.size())] += kind.count;
  }
  std::vector<Share> requests;
  for (const auto& [kind, count] : counts) requests.push_back({kind, count});
  return requests;
}

// An attempt that found no state ends with no bytes. One that broke off counts in full.
Share transfers_named(const Analysis& analysis, std::string_view kind, std::string_view name) {
  Share transfers{kind};
  for (const Region* region : finished_regions(analysis, name)) {
    if (region->parameter_close <= 0) continue;
    ++transfers.count;
    transfers.bytes += static_cast<double>(region->parameter_close);
  }
  return transfers;
}

std::vector<const Metrics::OfRegion*> listed_regions(const Analysis& analysis) {
  std::vector<const Metrics::OfRegion*> listed;
  for (const std::string_view wanted : kRegionNames) {
    for (const Metrics::OfRegion& kind : analysis.metrics.regions) {
      const std::string& name = analysis.trace.names[kind.name].text;
      if (name == "ensemble" && kind.role != "root") continue;  // every process has one for its whole part
      if (wanted.ends_with(' ') ? name.starts_with(wanted) : name == wanted) listed.push_back(&kind);
    }
  }
  std::ranges::stable_sort(listed, {}, [](const Metrics::OfRegion* kind) {
    return std::pair(std::ranges::find(kRoles, kind->role), std::string_view(kind->role));
  });
  return listed;
}

// A thread's time counts from when it first wanted a task until its last work: joining and leaving are not the job's.
std::optional<double> busy_share_of_models(const Analysis& analysis) {
  struct Slot {
    std::optional<Nanoseconds> from;
    std::optional<Nanoseconds> counted_until;
  };
  double busy = 0;
  double all = 0;
  for (std::size_t process = 0; process < analysis.regions.size(); ++process) {
    std::vector<Slot> slots(analysis.trace.processes[process].threads.size());
    for (const Region& region : analysis.regions[process]) {
      const std::string& name = analysis.trace.names[region.name].text;
      const bool is_work = name == "model" || name == "weight";
      if (!is_work && name != "wait for task" && name != "wait for state") continue;
      auto& [from, counted_until] = slots[region.thread];
      if (!from) from = region.start;
      if (!is_work) continue;
      const Nanoseconds start = std::max(region.start, counted_until.value_or(region.start));
      counted_until = std::max(start, region.end);
      busy += in_seconds(*counted_until - start);
    }
    for (const auto& [from, counted_until] : slots) {
      if (from && counted_until) all += in_seconds(*counted_until - *from);
    }
  }
  return all > 0 ? std::optional(busy / all) : std::nullopt;
}

void add_ensemble(RunnerMetrics& runners, const Analysis& analysis) {
  std::vector<const Region*> cycles = finished_regions(analysis, "cycle");
  std::ranges::stable_sort(cycles, {}, &Region::start);
  for (const Region* cycle : cycles) {
    runners.cycles.push_back({cycle->parameter_open, in_seconds(cycle->start), in_seconds(cycle->length())});
  }
  runners.cycle_length = lengths_of(cycles);
  runners.model_busy = busy_share_of_models(analysis);
  runners.is_ensemble = !cycles.empty() || runners.model_busy;

  const auto points = [&](std::string_view kind, std::string_view name) {
    return Share{kind, points_named(analysis, name)};
  };
  runners.sources = {points("local", "local hit"), points("peer", "peer hit"), points("folder", "folder load")};
  runners.peer_requests = {points("succeeded", "peer hit"), points("failed", "peer miss"), points("busy", "peer busy")};
  runners.transfers = {transfers_named(analysis, "from_peers", "prefetch from peer"),
                       transfers_named(analysis, "to_peers", "send state"),
                       transfers_named(analysis, "from_folder", "load from folder"),
                       transfers_named(analysis, "to_folder", "copy to folder")};
}

}  // namespace

bool has_runners(const Analysis& analysis) {
  const auto is_request_wait = [&](const Metrics::OfRegion& kind) {
    return analysis.trace.names[kind.name].text == "request wait";
  };
  return points_named(analysis, "request: job") > 0 || std::ranges::any_of(analysis.metrics.regions, is_request_wait);
}

std::optional<RunnerMetrics> measure_runners(const Analysis& analysis) {
  if (!has_runners(analysis)) return std::nullopt;
  RunnerMetrics runners;
  runners.added = points_named(analysis, "runner added");
  runners.removed = points_named(analysis, "runner removed");
  runners.handed_out_again = points_named(analysis, "task handed out again");
  runners.requests = requests_by_kind(analysis);
  runners.request_wait = lengths_of(finished_regions(analysis, "request wait"));
  runners.regions = listed_regions(analysis);
  add_ensemble(runners, analysis);
  return runners;
}

std::int64_t count_in(const std::vector<Share>& shares) {
  std::int64_t count = 0;
  for (const Share& share : shares) count += share.count;
  return count;
}

}  // namespace fanfold::trace
