#include "fanfold/apply.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/error.h"
#include "base/parallel.h"
#include "jobs/apply/call.h"
#include "jobs/apply/fold.h"
#include "jobs/apply/input.h"
#include "jobs/apply/metadata.h"
#include "jobs/apply/output.h"
#include "jobs/apply/report.h"
#include "jobs/common/job_setup.h"
#include "net/in_process.h"
#include "runtime/executable.h"

namespace fanfold {
namespace {

void check_options(const ApplyOptions& options) {
  if (options.by.empty()) fail<InputError>("--by must name at least one column");
  if (options.wide && !options.per_row.empty()) fail<InputError>("--wide and --per-row cannot be used together");
  if (!std::isfinite(options.group_timeout) || options.group_timeout < 0) {
    fail<InputError>("--group-timeout takes a number of seconds, not {}", options.group_timeout);
  }
}

std::uint64_t seed_from_entropy() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

// Shuffles the input and runs the function, on the partitions that are not `finished` already.
void compute_results(jobs::FoldJob& job, jobs::ApplyInput& input, net::Transport& transport, std::vector<bool> finished,
                     const jobs::Budget& budget, jobs::Results& results, jobs::Reporter& reporter) {
  const jobs::ReadingShares shares = jobs::share_for_reading(input.scan(), budget.memory, input.partitions(), 1);
  shuffle::Shuffler shuffler(transport, {.layout = input.layout(),
                                         .partitions = input.partitions(),
                                         .unwanted = std::move(finished),
                                         .memory = shares.chunk_memory,
                                         .spill_folder = budget.spill_folder});
  job.progress.begin("shuffle", input.rows());
  input.read(shuffler, shares.readers, job.progress);
  shuffler.finish_input();
  jobs::return_freed_memory();
  reporter.end_phase("read and partition");

  job.progress.begin("run", input.rows() - static_cast<std::int64_t>(results.tally().counts.input.rows));
  jobs::fold_groups(job, shuffler, budget, results, reporter);
}

// The steps that find mistakes come before those that take time.
ApplyReport run_job(ApplyOptions options, net::Transport& transport) {
  jobs::Reporter reporter(options.quiet);
  const jobs::Budget budget = jobs::Budget::of(options);
  jobs::Call call(options);
  table::Destination destination(jobs::destination_of(options, /*partitioned=*/false));
  const runtime::Executable executable(call.compile(), {.fuse = options.fuse, .measure = options.stats});
  reporter.end_phase("compile");

  table::Dataset dataset(options.inputs, {options.csv, budget.spill_folder, budget.memory}, reporter.warn());
  jobs::check_apart(dataset, options, reporter.warn());
  options.by = jobs::columns_named(dataset, options.by, "--by");
  options.order_by = jobs::columns_named(dataset, options.order_by, "--order-by");
  call.respell_columns(dataset);
  jobs::ApplyInput input(dataset, call, options, reporter.warn());
  const jobs::Output output(destination, dataset, input, call, options, reporter);
  if (const auto summary = destination.begin(jobs::facts_of(call, options, input.partitions(), dataset))) {
    return jobs::report_of_finished(*summary, input, reporter, budget);
  }
  reporter.end_phase("open");

  const jobs::Budget for_results = budget.with(budget.memory / 8);
  jobs::Results results(transport, destination, output.routing(), call.kept_outputs().size(), input.partitions(),
                        for_results);
  jobs::FoldJob job{executable, call, input, options, reporter.progress(), options.seed.value_or(seed_from_entropy())};
  std::int64_t partitions_kept = 0;
  std::int64_t rows_out = 0;
  jobs::run_resumably(destination, options, [&] {
    std::vector<bool> finished = results.keep_finished();
    partitions_kept = std::ranges::count(finished, true);
    compute_results(job, input, transport, std::move(finished), budget.with(budget.memory - for_results.memory),
                    results, reporter);
    if (job.failure) {
      destination.discard();
      std::rethrow_exception(job.failure);
    }
    jobs::return_freed_memory();
    reporter.end_phase("group and run");

    rows_out = output.write(results, budget);
    destination.publish(jobs::summary_of(results.tally(), input));
    reporter.end_phase("write");
  });

  ApplyReport report = jobs::report_of(results, input, executable, options, reporter, budget);
  report.statistics.in.bytes = dataset.stored_bytes();
  report.statistics.out = {rows_out, destination.bytes_written()};
  report.statistics.partitions_kept = partitions_kept;
  return report;
}

}  // namespace

ApplyReport apply(const ApplyOptions& options) {
  check_options(options);
  ApplyReport report;
  run_with_threads(options.threads, [&] {
    net::run_in_process(1, [&](net::Transport& transport) { report = run_job(options, transport); });
  });
  return report;
}

}  // namespace fanfold
