#include <algorithm>
#include <ctime>
#include <set>

#include "base/counted.h"
#include "base/memory.h"
#include "base/printable.h"
#include "pool/client/reports.h"
#include "pool/client/wording.h"
#include "trace/report/wording.h"

namespace fanfold::pool {
namespace {

using Row = std::vector<std::string>;

std::string aligned(std::vector<Row> rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], trace::characters_in(row[column]));
    }
  }
  std::string table;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      table += row[column] + std::string(widths[column] + 2 - trace::characters_in(row[column]), ' ');
    }
    table.erase(table.find_last_not_of(' ') + 1);
    table += '\n';
  }
  return table;
}

// Within what a calendar can show, whatever the daemon has said.
std::int64_t whole_seconds(double seconds) {
  return seconds > 0 ? static_cast<std::int64_t>(std::min(seconds, 1e11)) : 0;
}

std::string clock_text(double unix_seconds) {
  const std::time_t time = whole_seconds(unix_seconds);
  std::tm parts{};
  std::string written(32, '\0');
  written.resize(std::strftime(written.data(), written.size(), "%F %T", localtime_r(&time, &parts)));
  return written;
}

// How long it has waited, has run or ran.
std::string time_text(const JobView& job) {
  const double end = job.finished.value_or(static_cast<double>(std::time(nullptr)));
  const std::int64_t seconds = whole_seconds(end - job.started.value_or(job.submitted));
  return text("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string amount_text(const std::string& resource, std::int64_t amount) {
  return resource == sched::kMemory ? size_text(amount) : text("{}", in_whole_units(resource, amount));
}

// "cpu 1 of 4, memory 0 B of 8 GiB"
std::string resources_text(sched::Resources used, const sched::Resources& limits = {}) {
  for (const auto& [resource, limit] : limits) used.try_emplace(resource, 0);
  std::string written;
  for (const auto& [resource, amount] : used) {
    const auto limit = limits.find(resource);
    if (amount == 0 && (limit == limits.end() || limit->second == 0)) continue;
    written += text("{}{} {}", written.empty() ? "" : ", ", resource, amount_text(resource, amount));
    if (limit != limits.end()) written += " of " + amount_text(resource, limit->second);
  }
  return written.empty() ? "-" : written;
}

std::string jobs_table(std::span<const JobView> jobs) {
  std::vector<Row> rows{{"JOB", "NAME", "USER", "QUEUE", "PRIORITY", "STATE", "RANKS", "ATTEMPT", "TIME", "WHY"}};
  for (const JobView& job : jobs) {
    const auto running = std::ranges::count(job.tasks, name_of(TaskState::running), &TaskView::state);
    rows.push_back({std::to_string(job.id), trace::shortened(printable(job.name), 32), user_name(job.user), job.queue,
                    std::to_string(job.priority), job.state, text("{}/{}", running, job.tasks.size()),
                    std::to_string(job.attempt), time_text(job), job.reason});
  }
  return aligned(std::move(rows));
}

std::string preemption_lines(std::span<const JobView> jobs) {
  constexpr std::size_t kMostShown = 20;
  std::set<std::pair<double, std::string>> lines;
  for (const JobView& job : jobs) {
    for (const Preemption& one : job.preemptions) {
      const std::string part = one.is_whole ? "" : ranks_text(one.ranks) + " of ";
      const char* verb = one.action == "reclaim" ? "reclaimed room from" : "preempted";
      lines.emplace(one.time, text("job {} {} {}job {}", one.for_job, verb, part, one.victim));
    }
  }
  while (lines.size() > kMostShown) lines.erase(lines.begin());
  std::vector<Row> rows{{"WHEN", "PREEMPTION"}};
  for (const auto& [time, line] : lines) rows.push_back({clock_text(time), line});
  return lines.empty() ? "" : '\n' + aligned(std::move(rows));
}

}  // namespace

std::string status_tables(const Overview& overview) {
  std::string tables = overview.jobs.empty() ? "No jobs.\n" : jobs_table(overview.jobs);
  if (overview.earlier_jobs > 0) tables += text("--all shows {} too.\n", counted(overview.earlier_jobs, "earlier job"));
  tables += preemption_lines(overview.jobs);

  std::vector<Row> nodes{{"NODE", "STATE", "IN USE"}};
  for (const auto& [node, used] : overview.nodes) {
    nodes.push_back({node.name, node.schedulable ? "ready" : "unschedulable", resources_text(used, node.capacity)});
  }
  std::vector<Row> queues{{"QUEUE", "STATE", "WEIGHT", "PENDING", "RUNNING", "IN USE"}};
  for (auto [queue, used, jobs] : overview.queues) {
    queues.push_back({queue.name, queue.open ? "open" : "closed", std::to_string(queue.weight),
                      std::to_string(jobs[name_of(JobState::pending)]),
                      std::to_string(jobs[name_of(JobState::running)]), resources_text(used, queue.capability)});
  }
  return text("{}\n{}\n{}", tables, aligned(std::move(nodes)), aligned(std::move(queues)));
}

std::string job_details(const Overview& overview) {
  std::string details;
  for (const JobView& job : overview.jobs) {
    if (!details.empty()) details += '\n';
    details += jobs_table({&job, 1}) + '\n';
    std::vector<Row> rows{{"RANK", "ROLE", "STATE", "NODE", "CPUS", "GPUS", "STATUS", "REQUEST"}};
    for (const TaskView& task : job.tasks) {
      rows.push_back({std::to_string(rows.size() - 1), task.role, task.state, task.node, ranges_text(task.cpus),
                      ranges_text(task.gpus), task.exit_status ? std::to_string(*task.exit_status) : "",
                      resources_text(task.request)});
    }
    details += aligned(std::move(rows)) + preemption_lines({&job, 1});
  }
  return details;
}

}  // namespace fanfold::pool
