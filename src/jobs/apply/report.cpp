#include "jobs/apply/report.h"

#include "base/counted.h"
#include "base/error.h"
#include "jobs/common/job_setup.h"
#include "jobs/common/kernel_statistics.h"

namespace fanfold::jobs {
namespace {

void warn_of_nulls(const ApplyInput& input, const table::Warn& warn) {
  if (input.rows_with_nulls() == 0) return;
  std::string columns;
  for (const std::string& name : input.columns_with_nulls())
    columns += text("{}`{}`", columns.empty() ? "" : ", ", name);
  const std::string rows = counted(input.rows_with_nulls(), "row");
  warn(input.drops_rows() ? text("dropped {} with nulls in {}", rows, columns)
                          : text("nulls in {} became NaN in {}; --drop-nulls leaves such rows out", columns, rows));
}

void warn_of_failures(const Tally& tally, const ApplyInput& input, const table::Warn& warn) {
  if (tally.counts.groups_with_nan > 0) {
    warn(text("the results of {} hold NaN", counted(tally.counts.groups_with_nan, "group")));
  }
  if (tally.rows.failures > 0) {
    warn(text("{} failed for a level that was not seen in training, which `_error` names",
              counted(tally.rows.failures, "row")));
  }
  if (tally.counts.failures > 0) {
    warn(text("{} failed, with the reason in `_error`; the first is {}: {}", counted(tally.counts.failures, "group"),
              input.key_codec().describe(tally.first_failed_key), tally.first_error));
  }
}

ApplyReport report_with(const std::string& summary, const ApplyInput& input, JobStatistics statistics,
                        const Reporter& reporter) {
  ApplyReport report{.statistics = std::move(statistics), .warnings = reporter.warnings()};
  report.statistics.in.rows = input.rows();
  read_summary(summary, {&report.groups, &report.failed_groups, &report.groups_with_nan, &report.largest_group,
                         &report.rows_with_nulls, &report.failed_rows});
  return report;
}

}  // namespace

std::string summary_of(const Tally& tally, const ApplyInput& input) {
  const Tally::Counts& counts = tally.counts;
  return summary_of({counts.groups, counts.failures, counts.groups_with_nan, counts.largest_group,
                     input.rows_with_nulls(), tally.rows.failures});
}

ApplyReport report_of(const Totals& totals, const ApplyInput& input, const runtime::Executable& executable,
                      const ApplyOptions& options, TableRank& rank) {
  constexpr int kCostliestShown = 10;
  Reporter& reporter = rank.reporter();
  warn_of_nulls(input, reporter.warn());
  warn_of_failures(totals.tally(), input, reporter.warn());
  ApplyReport report =
      report_with(summary_of(totals.tally(), input), input, rank.statistics(totals.input_partitions()), reporter);
  if (options.explain) report.plan = executable.explain();
  if (options.stats) {
    report.profile = text("{}{}{}", rank.ranks() > 1 ? "for the groups of rank 0:\n" : "",
                          executable.statistics(kCostliestShown), kernels_of_job(rank.place()));
  }
  return report;
}

ApplyReport report_of_finished(const std::string& summary, const ApplyInput& input, TableRank& rank) {
  rank.reporter().end_phase("compile");
  ApplyReport report = report_with(summary, input, rank.statistics({}), rank.reporter());
  report.was_finished = true;
  report.statistics.partitions = report.statistics.partitions_kept = input.partitions();
  return report;
}

}  // namespace fanfold::jobs
