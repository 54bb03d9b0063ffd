#include "jobs/apply/reporter.h"

#include <algorithm>

#include "base/counted.h"
#include "base/error.h"
#include "base/parallel.h"

namespace fanfold::jobs {

Reporter::Reporter(const ApplyOptions& options)
    : options_(options), progress_(!options.quiet), warn_([this](const std::string& warning) {
        if (std::ranges::count(report_.warnings, warning) > 0) return;
        report_.warnings.push_back(warning);
        if (!options_.quiet) progress_.print_line("warning: " + warning);
      }) {}

void Reporter::end_phase(std::string_view name) {
  const Clock::time_point now = Clock::now();
  const double seconds = std::chrono::duration<double>(now - std::exchange(phase_began_, now)).count();
  phase_seconds_.emplace_back(name, seconds);
  report_.seconds += seconds;
}

ApplyReport Reporter::finish(const PartitionedInput& input, const ResultStore& results,
                             const runtime::Executable& executable) {
  constexpr int kCostliestShown = 10;
  warn_of_nulls_and_failures(input, results);
  report_.rows = input.rows();
  report_.rows_with_nulls = input.rows_with_nulls();
  report_.groups = std::ssize(results.groups());
  report_.failed_groups = results.failures();
  report_.groups_with_nan = results.groups_with_nan();
  if (options_.explain) report_.plan = executable.explain();
  if (options_.stats) report_.statistics = statistics(input, results) + executable.statistics(kCostliestShown);
  return report_;
}

void Reporter::warn_of_nulls_and_failures(const PartitionedInput& input, const ResultStore& results) {
  if (input.rows_with_nulls() > 0) {
    std::string columns;
    for (const std::string& name : input.columns_with_nulls())
      columns += text("{}`{}`", columns.empty() ? "" : ", ", name);
    const std::string rows = counted(input.rows_with_nulls(), "row");
    warn_(options_.drop_nulls ? text("dropped {} with nulls in {}", rows, columns)
                              : text("nulls in {} became NaN in {}; --drop-nulls leaves such rows out", columns, rows));
  }
  if (results.groups_with_nan() > 0)
    warn_(text("the results of {} hold NaN", counted(results.groups_with_nan(), "group")));
  if (results.failures() > 0) {
    const GroupResult* first = *std::ranges::find_if(results.groups(), &GroupResult::failed);
    warn_(text("{} failed, with the reason in `_error`; the first is {}: {}", counted(results.failures(), "group"),
               input.key_codec().describe(first->key), first->error));
  }
}

std::string Reporter::statistics(const PartitionedInput& input, const ResultStore& results) const {
  std::int64_t largest = 0;
  for (const GroupResult* group : results.groups()) largest = std::max(largest, group->rows);
  std::string lines = text("{} in {} on {}; the largest group has {}\n", counted(input.rows(), "row"),
                           counted(input.partitions().partitions(), "partition"), counted(thread_count(), "thread"),
                           counted(largest, "row"));
  for (const auto& [phase, seconds] : phase_seconds_) lines += text("  {:<20}{:8.3f} s\n", phase, seconds);
  return lines;
}

}  // namespace fanfold::jobs
