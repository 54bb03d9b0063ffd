#include "pool/simulate/report.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/counted.h"
#include "base/error.h"
#include "base/printable.h"

namespace fanfold::pool::simulate {
namespace {

using Fate = JobOutcome::Fate;
using Jobs = std::vector<const JobOutcome*>;
using Row = std::vector<std::string>;

constexpr std::size_t kMostJobsListed = 40;
constexpr std::size_t kMostPreemptorsListed = 3;
constexpr std::array kFates{"waiting", "running", "finished", "refused"};

std::string without_trailing_zeros(std::string decimal) {
  decimal.erase(decimal.find_last_not_of('0') + 1);
  if (decimal.ends_with('.')) decimal.pop_back();
  return decimal;
}

std::string rounded(double number) {
  if (number >= 1e18) return text("{:.3g}", number);
  return number >= 1000 ? with_separators(std::llround(number)) : without_trailing_zeros(text("{:.2f}", number));
}

std::string seconds(std::optional<Time> time) { return time ? rounded(static_cast<double>(*time) / kSecond) : "-"; }

// In CPU-seconds, GiB-seconds and so on.
double amount(const Usage& usage, std::string_view resource) {
  const auto found = usage.find(resource);
  const double unit = resource == sched::kCpu ? 1000 : resource == sched::kMemory ? 1 << 30 : 1;
  return found == usage.end() ? 0 : found->second / unit;
}

// `sides` has < or > for each column.
std::string table(const std::vector<Row>& rows, std::string_view sides) {
  std::vector<std::size_t> widths(sides.size());
  for (const Row& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], row[at].size());
  }
  std::string lines = "\n";
  for (const Row& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at)
      lines += sides[at] == '<' ? text("{:<{}}  ", row[at], widths[at]) : text("{:>{}}  ", row[at], widths[at]);
    lines.erase(lines.find_last_not_of(' ') + 1);
    lines += '\n';
  }
  return lines;
}

std::string preemptors(const JobOutcome& job) {
  std::string names;
  std::size_t listed = 0;
  for (const auto& entry : job.evicted_for) {
    if (listed == kMostPreemptorsListed) return text("{} and {} more", names, job.evicted_for.size() - listed);
    names += (listed++ == 0 ? "" : ", ") + entry.first;
  }
  return names;
}

std::string job_table(Jobs jobs) {
  const std::size_t count = jobs.size();
  if (count > kMostJobsListed) {
    std::ranges::sort(jobs,
                      [](const auto* a, const auto* b) { return std::pair(b->waited, a) < std::pair(a->waited, b); });
    jobs.resize(kMostJobsListed);
  }
  std::vector<Row> rows{{"job", "queue", "priority", "state", "arrival", "start", "finish", "wait", "evictions",
                         "lost CPU-s", "evicted for"}};
  for (const JobOutcome* job : jobs) {
    rows.push_back({job->name, job->queue, text("{}", job->priority), kFates[static_cast<int>(job->fate)],
                    seconds(job->arrival), seconds(job->first_start), seconds(job->finish),
                    job->fate == Fate::refused ? "-" : seconds(job->waited), with_separators(job->evictions),
                    rounded(amount(job->lost, sched::kCpu)), preemptors(*job)});
  }
  return table(rows, "<<><>>>>>><") +
         (count > jobs.size() ? text("These are the {} that waited longest.\n", jobs.size()) : "");
}

Row wait_row(std::string queue, std::string priority, const Jobs& jobs) {
  std::vector<Time> waits;
  std::int64_t evictions = 0;
  double lost = 0;
  for (const JobOutcome* job : jobs) {
    waits.push_back(job->waited);
    evictions += job->evictions;
    lost += amount(job->lost, sched::kCpu);
  }
  std::ranges::sort(waits);
  const auto percentile = [&](std::size_t percent) { return seconds(waits[(waits.size() * percent + 99) / 100 - 1]); };
  const double mean = std::accumulate(waits.begin(), waits.end(), 0.0) / kSecond / static_cast<double>(waits.size());
  return {std::move(queue), std::move(priority), with_separators(std::ssize(jobs)), rounded(mean), percentile(50),
          percentile(95),   percentile(100),     with_separators(evictions),        rounded(lost)};
}

std::string wait_table(Jobs jobs) {
  std::erase_if(jobs, [](const JobOutcome* job) { return job->fate == Fate::refused; });
  if (jobs.empty()) return {};
  std::map<std::pair<std::string, std::int64_t>, Jobs> groups;
  for (const JobOutcome* job : jobs) groups[{job->queue, -job->priority}].push_back(job);
  std::vector<Row> rows{
      {"queue", "priority", "jobs", "mean wait", "median", "95%", "longest", "evictions", "lost CPU-s"}};
  for (const auto& [key, group] : groups) rows.push_back(wait_row(key.first, text("{}", -key.second), group));
  if (groups.size() > 1) rows.push_back(wait_row("all", "", jobs));
  return table(rows, "<>>>>>>>>");
}

std::string resource_table(const Outcome& outcome) {
  std::vector<Row> rows{{"resource", "utilisation", "used", "lost work", "unit"}};
  for (const auto& entry : outcome.offered) {
    const std::string& name = entry.first;
    if (entry.second == 0) continue;
    double lost = 0;
    for (const JobOutcome& job : outcome.jobs) lost += amount(job.lost, name);
    const double held = amount(outcome.held, name);
    const char* unit = name == sched::kCpu      ? "CPU-s"
                       : name == sched::kMemory ? "GiB-s"
                       : name == sched::kGpu    ? "GPU-s"
                                                : "unit-s";
    rows.push_back({printable(name), text("{:.1f}%", 100 * held / amount(outcome.offered, name)), rounded(held),
                    rounded(lost), unit});
  }
  return rows.size() > 1 ? table(rows, "<>>><") : "";
}

}  // namespace

// The reader allows no name that would need escaping.
std::string json_line(const Event& event) {
  constexpr std::array kKinds{"start", "evict", "finish"};
  return text("{{\"time\": {}, \"event\": \"{}\", \"job\": \"{}\", \"task\": \"{}\", \"node\": \"{}\"}}\n",
              without_trailing_zeros(text("{}.{:06}", event.time / kSecond, event.time % kSecond)),
              kKinds[static_cast<int>(event.kind)], event.job, event.task, event.node);
}

std::string report(const Outcome& outcome) {
  Jobs jobs;
  std::array<std::int64_t, kFates.size()> fates{};
  std::int64_t evictions = 0;
  std::int64_t stops = 0;
  for (const JobOutcome& job : outcome.jobs) {
    jobs.push_back(&job);
    ++fates[static_cast<int>(job.fate)];
    evictions += job.evictions;
    stops += job.stops;
  }
  std::string lines =
      text("{} on {}, from {} s to {} s: {} finished", counted(std::ssize(jobs), "job"), counted(outcome.nodes, "node"),
           seconds(outcome.begin), seconds(outcome.end), with_separators(fates[static_cast<int>(Fate::finished)]));
  for (const Fate fate : {Fate::running, Fate::waiting, Fate::refused}) {
    const int at = static_cast<int>(fate);
    if (fates[at] > 0) lines += text(", {} {}", with_separators(fates[at]), kFates[at]);
  }
  lines += text(".\n{} evicted, {} stopped whole. Times are in seconds.\n", counted(evictions, "task"),
                counted(stops, "gang"));
  if (jobs.empty()) return lines;
  lines += job_table(jobs) + wait_table(jobs) + resource_table(outcome);

  const std::vector<std::string> stranded = stranded_jobs(outcome);
  if (!stranded.empty()) lines += '\n';
  for (const std::string& sentence : stranded) lines += printable(sentence) + '\n';
  return lines;
}

std::vector<std::string> stranded_jobs(const Outcome& outcome) {
  std::vector<std::string> sentences;
  for (const JobOutcome& job : outcome.jobs) {
    if (job.fate == Fate::refused) sentences.push_back(text("`{}` can never start: {}", job.name, job.reason));
    if (job.fate == Fate::waiting) sentences.push_back(text("`{}` still waits at the end: {}", job.name, job.reason));
  }
  return sentences;
}

}  // namespace fanfold::pool::simulate
