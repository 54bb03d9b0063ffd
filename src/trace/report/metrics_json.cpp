#include "trace/report/metrics_json.h"

#include <nlohmann/json.hpp>

#include "trace/report/runners.h"
#include "trace/report/wording.h"

namespace fanfold::trace {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

// A file's name, unlike its contents, need not be UTF-8.
std::string dumped(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

template <class Kind>
Json row_of(const Trace& trace, const Kind& kind) {
  const EventName& name = trace.names[kind.name];
  return {{"name", name.text},
          {"role", kind.role},
          {"unit", name.unit.empty() ? Json() : Json(name.unit)},
          {"count", kind.count}};
}

template <class Kind>
Json row_with_rates(const Analysis& analysis, const Kind& kind) {
  Json row = row_of(analysis.trace, kind);
  const bool has_unit = !analysis.trace.names[kind.name].unit.empty();
  row["per_second"] = analysis.metrics.rate(static_cast<double>(kind.count));
  row["amount"] = has_unit ? Json(kind.amount) : Json();
  row["amount_per_second"] = has_unit ? Json(analysis.metrics.rate(kind.amount)) : Json();
  return row;
}

Json of_region(const Analysis& analysis, const Metrics::OfRegion& kind) {
  const EventName& name = analysis.trace.names[kind.name];
  Json row = row_with_rates(analysis, kind);
  row.update({{"unfinished", kind.unfinished},
              {"waiting", name.is_waiting},
              {"matched", name.is_matched},
              {"total", kind.total},
              {"own", kind.own},
              {"p50", kind.p50},
              {"p99", kind.p99},
              {"longest", kind.longest}});
  return row;
}

Json open_regions(const Analysis& analysis, std::size_t process) {
  Json rows = Json::array();
  for (const Region& region : analysis.regions[process]) {
    if (!region.is_open()) continue;
    rows.push_back({{"name", analysis.trace.names[region.name].text},
                    {"thread", analysis.trace.processes[process].threads[region.thread].id},
                    {"parameter", region.parameter_open},
                    {"start", in_seconds(region.start)},
                    {"seconds", in_seconds(region.length())}});
  }
  return rows;
}

Json of_process(const Analysis& analysis, std::size_t index) {
  const Process& process = analysis.trace.processes[index];
  const Metrics::OfProcess& shares = analysis.metrics.processes[index];
  return {{"role", process.role},
          {"rank", process.rank},
          {"restart", process.restart},
          {"host", process.host},
          {"pid", process.pid},
          {"file", process.file},
          {"state", state_text(process.state)},
          {"exit_status", process.state == Process::State::ended ? Json(process.exit_status) : Json()},
          {"began", in_seconds(process.began)},
          {"last_seen", in_seconds(process.last_seen)},
          {"clock_offset", in_seconds(process.clock_offset)},
          {"dropped", process.dropped},
          {"threads", process.threads.size()},
          {"thread_seconds", shares.thread_seconds},
          {"busy", shares.busy},
          {"idle", shares.idle},
          {"untraced", shares.untraced},
          {"open", open_regions(analysis, index)},
          {"doing", shares.doing}};
}

Json of_lengths(const RunnerMetrics::Lengths& lengths) {
  return {{"count", lengths.count},
          {"total", lengths.total},
          {"p50", lengths.p50},
          {"p99", lengths.p99},
          {"longest", lengths.longest}};
}

// An object with each kind's count, its share of them all, and its rate.
Json of_shares(const std::vector<RunnerMetrics::Share>& shares, const Metrics& metrics) {
  Json kinds = Json::object();
  const auto all = static_cast<double>(count_in(shares));
  for (const RunnerMetrics::Share& share : shares) {
    const auto count = static_cast<double>(share.count);
    kinds[std::string(share.kind)] = {
        {"count", share.count}, {"share", all > 0 ? Json(count / all) : Json()}, {"per_second", metrics.rate(count)}};
  }
  return kinds;
}

Json of_ensemble(const RunnerMetrics& runners, const Metrics& metrics) {
  if (!runners.is_ensemble) return nullptr;
  Json all{{"cycle_length", of_lengths(runners.cycle_length)},
           {"model_busy", runners.model_busy ? Json(*runners.model_busy) : Json()},
           {"states", of_shares(runners.sources, metrics)},
           {"peer_requests", of_shares(runners.peer_requests, metrics)}};
  for (const RunnerMetrics::Share& way : runners.transfers) {
    all["transfers"][std::string(way.kind)] = {{"count", way.count}, {"bytes", way.bytes}};
  }
  all["cycles"] = Json::array();
  for (const RunnerMetrics::Cycle& cycle : runners.cycles) {
    all["cycles"].push_back({{"cycle", cycle.number}, {"start", cycle.start}, {"seconds", cycle.seconds}});
  }
  return all;
}

Json of_runners(const RunnerMetrics& runners, const Analysis& analysis) {
  Json all{{"added", runners.added},
           {"removed", runners.removed},
           {"handed_out_again", runners.handed_out_again},
           {"requests", of_shares(runners.requests, analysis.metrics)},
           {"request_wait", of_lengths(runners.request_wait)},
           {"regions", Json::array()}};
  for (const Metrics::OfRegion* kind : runners.regions) all["regions"].push_back(of_region(analysis, *kind));
  for (const Fact& fact : facts_of(runners, analysis.metrics)) all["in_words"][std::string(fact.title)] = fact.text;
  return all;
}

}  // namespace

std::string json_of(const Analysis& analysis) {
  const Metrics& metrics = analysis.metrics;
  Json all{{"version", kVersion},
           {"zero_unix_ns", analysis.trace.zero},
           {"seconds", metrics.seconds},
           {"paused", metrics.paused},
           {"events", metrics.events},
           {"dropped", metrics.dropped},
           {"stray_ends", metrics.stray_ends},
           {"bottleneck", metrics.bottleneck},
           {"stragglers", metrics.stragglers},
           {"warnings", analysis.trace.warnings}};
  const std::optional<RunnerMetrics> runners = measure_runners(analysis);
  all["runners"] = runners ? of_runners(*runners, analysis) : Json();
  all["ensemble"] = runners ? of_ensemble(*runners, metrics) : Json();
  for (const char* list : {"regions", "points", "counters", "processes"}) all[list] = Json::array();
  for (const Metrics::OfRegion& kind : metrics.regions) all["regions"].push_back(of_region(analysis, kind));
  for (const Metrics::OfPoint& kind : metrics.points) all["points"].push_back(row_with_rates(analysis, kind));
  for (const Metrics::OfCounter& kind : metrics.counters) {
    Json& row = all["counters"].emplace_back(row_of(analysis.trace, kind));
    row.update({{"least", kind.least}, {"most", kind.most}, {"last", kind.last}});
  }
  for (std::size_t i = 0; i < metrics.processes.size(); ++i) all["processes"].push_back(of_process(analysis, i));
  return dumped(all, 2) + '\n';
}

std::string json_string(std::string_view text) { return dumped(text, -1); }

}  // namespace fanfold::trace
