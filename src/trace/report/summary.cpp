#include "trace/report/summary.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/counted.h"
#include "base/error.h"
#include "base/printable.h"
#include "trace/report/runners.h"
#include "trace/report/wording.h"

namespace fanfold::trace {
namespace {

using Row = std::vector<std::string>;
using State = Process::State;

constexpr std::size_t kMostRegions = 16;
constexpr std::size_t kMostProcesses = 8;
constexpr std::size_t kMostOthers = 5;
constexpr std::size_t kMostThreads = 3;
constexpr std::size_t kWidestCell = 36;

std::string number(std::size_t count) { return with_separators(static_cast<std::int64_t>(count)); }

// The first `names` columns are to the left, and the others to the right. One with nothing in it is left out.
std::string table(const Row& heading, std::vector<Row> rows, std::size_t names) {
  if (rows.empty()) return "";
  std::vector<std::size_t> widths(heading.size());
  for (Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = shortened(printable(row[i]), kWidestCell);
      if (!row[i].empty()) widths[i] = std::max({widths[i], characters_in(row[i]), heading[i].size()});
    }
  }
  rows.insert(rows.begin(), heading);
  std::string lines = "\n";
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - characters_in(row[i]), ' ');
      lines += (i < names ? row[i] + padding : padding + row[i]) + "  ";
    }
    lines.erase(lines.find_last_not_of(' ') + 1);
    lines += '\n';
  }
  return lines;
}

std::string left_out(std::size_t all, std::size_t shown, std::string_view indent = "") {
  return all > shown ? text("{}… and {} more, which --json lists\n", indent, number(all - shown)) : "";
}

// A table of the first few kinds of event: the name, the role, and then the cells that `cells_of` gives.
template <class Kind, class Cells>
std::string table_of_kinds(const Trace& trace, const Row& heading, const std::vector<Kind>& kinds, std::size_t most,
                           const Cells& cells_of) {
  std::vector<Row> rows;
  for (std::size_t i = 0; i < std::min(kinds.size(), most); ++i) {
    Row& row = rows.emplace_back(cells_of(kinds[i]));
    row.insert(row.begin(), {trace.names[kinds[i].name].text, kinds[i].role});
  }
  return table(heading, std::move(rows), 2) + left_out(kinds.size(), most);
}

std::string rate_text(const Analysis& analysis, std::uint32_t name, double amount) {
  const std::string& unit = analysis.trace.names[name].unit;
  return unit.empty() ? "" : text("{} {}/s", amount_text(analysis.metrics.rate(amount)), unit);
}

std::string regions(const Analysis& analysis, const std::vector<Metrics::OfRegion>& kinds, std::size_t most) {
  return table_of_kinds(analysis.trace, {"region", "role", "count", "unfinished", "total", "own", "p50", "p99", "rate"},
                        kinds, most, [&](const Metrics::OfRegion& kind) -> Row {
                          return {with_separators(kind.count),
                                  kind.unfinished > 0 ? with_separators(kind.unfinished) : "",
                                  duration_text(kind.total),
                                  analysis.trace.names[kind.name].is_matched ? "" : duration_text(kind.own),
                                  duration_text(kind.p50),
                                  duration_text(kind.p99),
                                  rate_text(analysis, kind.name, kind.amount)};
                        });
}

// The regions of a job's runners and root are all shown, and leave the usual number of rows to the others.
std::string runners_and_regions(const Analysis& analysis) {
  const std::optional<RunnerMetrics> runners = measure_runners(analysis);
  if (!runners) return regions(analysis, analysis.metrics.regions, kMostRegions);
  std::string lines = "\n";
  for (const Fact& fact : facts_of(*runners, analysis.metrics)) {
    lines += text("{:<17}{}\n", fact.title, printable(fact.text));
  }
  std::vector<Metrics::OfRegion> listed;
  for (const Metrics::OfRegion* kind : runners->regions) listed.push_back(*kind);
  std::vector<Metrics::OfRegion> others;
  std::ranges::copy_if(analysis.metrics.regions, std::back_inserter(others),
                       [&](const Metrics::OfRegion& kind) { return std::ranges::count(runners->regions, &kind) == 0; });
  return lines + regions(analysis, listed, listed.size()) + regions(analysis, others, kMostRegions);
}

std::string points(const Analysis& analysis) {
  return table_of_kinds(analysis.trace, {"point", "role", "count", "per second", "rate"}, analysis.metrics.points,
                        kMostOthers, [&](const Metrics::OfPoint& kind) -> Row {
                          return {with_separators(kind.count),
                                  amount_text(analysis.metrics.rate(static_cast<double>(kind.count))),
                                  rate_text(analysis, kind.name, kind.amount)};
                        });
}

std::string counters(const Analysis& analysis) {
  return table_of_kinds(analysis.trace, {"counter", "role", "least", "most", "last", "unit"}, analysis.metrics.counters,
                        kMostOthers, [&](const Metrics::OfCounter& kind) -> Row {
                          return {with_separators(kind.least), with_separators(kind.most), with_separators(kind.last),
                                  analysis.trace.names[kind.name].unit};
                        });
}

// Of too many, the busiest and the least busy.
std::string processes(const Analysis& analysis) {
  const auto& shares = analysis.metrics.processes;
  std::vector<std::size_t> shown(shares.size());
  std::iota(shown.begin(), shown.end(), 0);
  if (shown.size() > kMostProcesses) {
    std::ranges::stable_sort(shown, std::greater(), [&](std::size_t i) { return shares[i].busy; });
    shown.erase(shown.begin() + (kMostProcesses / 2), shown.end() - (kMostProcesses / 2));
  }
  std::vector<Row> rows;
  for (const std::size_t i : shown) {
    const Process& process = analysis.trace.processes[i];
    rows.push_back({label_of(process), process.host, std::string(state_text(process.state)),
                    number(process.threads.size()), duration_text(in_seconds(process.last_seen - process.began)),
                    share_text(shares[i].busy), share_text(shares[i].idle), share_text(shares[i].untraced),
                    process.dropped > 0 ? number(process.dropped) : ""});
  }
  std::string lines =
      table({"process", "host", "state", "threads", "time", "busy", "idle", "untraced", "dropped"}, rows, 3);
  if (shown.size() == shares.size()) return lines;
  return lines + text("These are the busiest and the least busy of {}, which --json lists\n", number(shares.size()));
}

std::string stragglers(const Metrics& metrics) {
  if (metrics.stragglers.empty()) return "";
  std::string lines = "\nStragglers:\n";
  for (std::size_t i = 0; i < std::min(metrics.stragglers.size(), kMostOthers); ++i) {
    lines += text("  {}\n", printable(metrics.stragglers[i]));
  }
  return lines + left_out(metrics.stragglers.size(), kMostOthers, "  ");
}

// Those last seen earliest come first: the first to die has often taken the others with it.
std::vector<std::size_t> in_state(const Trace& trace, State state) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < trace.processes.size(); ++i) {
    if (trace.processes[i].state == state) found.push_back(i);
  }
  std::ranges::stable_sort(found, {}, [&](std::size_t i) { return trace.processes[i].last_seen; });
  return found;
}

std::string last_activities(const Analysis& analysis, State state, std::string_view verb) {
  const std::vector<std::size_t> found = in_state(analysis.trace, state);
  std::string lines = found.empty() ? "" : "\n";
  for (std::size_t i = 0; i < std::min(found.size(), kMostOthers); ++i) {
    const Process& process = analysis.trace.processes[found[i]];
    const std::vector<std::string>& doing = analysis.metrics.processes[found[i]].doing;
    lines += printable(text("{} {} (pid {} on {}). When last seen, at {}:", label_of(process), verb, process.pid,
                            process.host, duration_text(in_seconds(process.last_seen)))) +
             '\n';
    for (std::size_t line = 0; line < std::min(doing.size(), kMostThreads); ++line) {
      lines += text("  {}\n", printable(doing[line]));
    }
    lines += left_out(doing.size(), kMostThreads, "  ");
  }
  return lines + left_out(found.size(), kMostOthers);
}

std::string failures(const Trace& trace) {
  std::map<int, std::vector<std::size_t>> by_status;
  for (const std::size_t i : in_state(trace, State::ended)) {
    if (trace.processes[i].exit_status != 0) by_status[trace.processes[i].exit_status].push_back(i);
  }
  std::string lines = by_status.empty() ? "" : "\n";
  std::size_t statuses = 0;
  for (const auto& [status, failed] : by_status) {
    if (++statuses > kMostOthers) break;
    lines += text("{}{} ended with exit status {}.\n", printable(label_of(trace.processes[failed[0]])),
                  failed.size() > 1 ? " and " + counted(std::ssize(failed) - 1, "other") : "", status);
  }
  return lines + left_out(by_status.size(), kMostOthers);
}

std::string headline(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const Metrics& metrics = analysis.metrics;
  std::set<std::string_view> hosts;
  for (const Process& process : trace.processes) hosts.insert(process.host);
  std::string states;
  for (const State state : {State::ended, State::running, State::died}) {
    const auto count = std::ranges::count(trace.processes, state, &Process::state);
    if (count > 0) states += text("{}{} {}", states.empty() ? "" : ", ", with_separators(count), state_text(state));
  }
  std::string lines =
      text("{} in {}, from {} process{} on {}: {}.\n{}\n", counted(metrics.events, "event"),
           duration_text(metrics.seconds), number(trace.processes.size()), trace.processes.size() == 1 ? "" : "es",
           counted(std::ssize(hosts), "host"), states, printable(metrics.bottleneck));
  if (metrics.dropped == 0) return lines;
  return lines + text("The figures leave out {}: a file reached its size limit or is damaged, or the disk was full.\n",
                      counted(metrics.dropped, "dropped event"));
}

}  // namespace

std::string summary_of(const Analysis& analysis) {
  return headline(analysis) + runners_and_regions(analysis) + points(analysis) + counters(analysis) +
         processes(analysis) + stragglers(analysis.metrics) + failures(analysis.trace) +
         last_activities(analysis, State::died, "died") + last_activities(analysis, State::running, "is running");
}

}  // namespace fanfold::trace
