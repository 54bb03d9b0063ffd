#include "fanfold/apply.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <random>

#include "base/error.h"
#include "base/parallel.h"
#include "jobs/apply/binding.h"
#include "jobs/apply/fold.h"
#include "jobs/apply/input.h"
#include "jobs/apply/metadata.h"
#include "jobs/apply/output.h"
#include "jobs/apply/report.h"
#include "jobs/common/job_setup.h"
#include "jobs/common/job_trace.h"
#include "net/in_process.h"
#include "runtime/executable.h"

namespace fanfold {
namespace {

void check_options(const ApplyOptions& options) {
  if (options.by.empty()) fail<InputError>("--by must name at least one column");
  if (options.wide && !options.per_row.empty()) fail<InputError>("--wide and --per-row cannot be used together");
  if (!options.long_returns.empty() && (options.wide || !options.per_row.empty())) {
    fail<InputError>("--long and {} cannot be used together", options.wide ? "--wide" : "--per-row");
  }
  if (options.time.empty() && (!options.every.empty() || !options.fills.empty())) {
    fail<InputError>("{} needs --time COLUMN", options.every.empty() ? "--fill" : "--every");
  }
  if (!options.time.empty() && !options.order_by.empty()) {
    fail<InputError>("--time orders the rows by itself; leave out --order-by");
  }
  if (options.with.size() > jobs::RowTag::kMostSides) {
    fail<InputError>("--with can be given at most {} times", jobs::RowTag::kMostSides);
  }
  if (options.ranks < 1 || options.ranks > ApplyOptions::kMostRanks) {
    fail<InputError>("--ranks takes a number from 1 to {}, not {}", ApplyOptions::kMostRanks, options.ranks);
  }
  if (!std::isfinite(options.group_timeout) || options.group_timeout < 0) {
    fail<InputError>("--group-timeout takes a number of seconds, not {}", options.group_timeout);
  }
}

std::uint64_t seed_from_entropy() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

void respell_columns(ApplyOptions& options, const table::Dataset& dataset) {
  options.by = jobs::columns_named(dataset, options.by, "--by");
  options.order_by = jobs::columns_named(dataset, options.order_by, "--order-by");
  if (options.time.empty()) return;
  options.time = dataset.column_named(options.time, "--time");
  if (std::ranges::count(options.by, options.time) > 0) {
    fail<InputError>("--time: `{}` is part of --by, so each group would have a single time", options.time);
  }
}

// What all ranks of a job share, and what each of them does.
struct Ranks {
  // Reads its share of the tables into the shuffle, runs its partitions' groups, and writes its parts of the output.
  void run(net::Transport& transport) {
    const std::size_t own = budget.memory / transport.ranks();
    const jobs::Budget for_results = budget.with(own / 8);
    jobs::Results results(transport, destination, output.routing(), totals, for_results);
    if (transport.rank() == 0) results.keep_finished();
    compute_results(transport, budget.with(own - for_results.memory), results);
    shuffle::ChunkStore& store = results.finish();
    if (job.cancelled) return;

    std::call_once(all_run, [&] {
      jobs::return_freed_memory();
      reporter.end_phase("group and run");
      // Whatever reads a stream may well show it on the terminal that the bar is on.
      job.progress.end();
      if (!destination.is_stream()) job.progress.begin("write", output.rows(totals.tally()));
    });
    output.write(store, totals.tally(), budget, transport.ranks());
  }

  void compute_results(net::Transport& transport, const jobs::Budget& own, jobs::Results& results) {
    const jobs::ReadingShares shares = input.share_for_reading(own.memory, transport.ranks());
    shuffle::Shuffler shuffler(transport, {.layout = input.layout(),
                                           .partitions = input.partitions(),
                                           .unwanted = finished,
                                           .memory = shares.chunk_memory,
                                           .spill_folder = own.spill_folder});
    input.read(shuffler, transport, shares.readers, job.progress);
    shuffler.finish_input();
    std::call_once(all_read, [&] {
      jobs::return_freed_memory();
      reporter.end_phase("read and partition");
      job.progress.begin("run",
                         input.rows_of_all_tables() - static_cast<std::int64_t>(totals.tally().counts.input.rows));
    });
    jobs::fold_groups(job, shuffler, own, results, reporter);
  }

  jobs::FoldJob& job;
  jobs::ApplyInput& input;
  const jobs::Output& output;
  table::Destination& destination;
  const std::vector<bool>& finished;
  jobs::Totals& totals;
  const jobs::Budget& budget;
  jobs::Reporter& reporter;
  std::once_flag all_read;
  std::once_flag all_run;
};

// By partition, or empty if an earlier run finished none.
std::vector<bool> finished_earlier(const table::Destination& destination, std::uint32_t partitions) {
  std::vector<bool> finished(partitions);
  for (std::uint32_t partition = 0; partition < partitions; ++partition) {
    finished[partition] = destination.was_finished(partition);
  }
  return std::ranges::count(finished, true) > 0 ? finished : std::vector<bool>();
}

// The steps that find mistakes come before those that take time.
ApplyReport run_job(ApplyOptions options) {
  jobs::Reporter reporter(options.quiet);
  const jobs::Budget budget = jobs::Budget::of(options);
  jobs::Call call(options);
  table::Destination destination(jobs::destination_of(options, /*partitioned=*/false));
  table::Dataset dataset(options.inputs, {options.csv, budget.spill_folder, budget.memory}, reporter.warn());
  jobs::check_apart(dataset, options, reporter.warn());
  respell_columns(options, dataset);
  const std::vector<jobs::SideTable> sides = jobs::open_side_tables(options, budget, reporter.warn());
  jobs::bind_to_tables(call, dataset, sides, options, budget.memory, reporter.warn());
  jobs::ApplyInput input(dataset, sides, call, options, reporter.warn());
  const jobs::Output output(destination, dataset, input, call, options, reporter);
  reporter.end_phase("open");

  const runtime::Executable executable(call.compile(),
                                       {.fuse = options.fuse, .measure = options.stats, .runs_are_brief = true});
  if (const auto summary = destination.begin(jobs::facts_of(call, options, input.partitions(), dataset, sides))) {
    return jobs::report_of_finished(*summary, input, reporter, budget);
  }
  reporter.end_phase("compile");

  const std::vector<bool> finished = finished_earlier(destination, input.partitions());
  jobs::Totals totals(call.kept_outputs().size(), input.partitions());
  jobs::FoldJob job{executable, call, input, options, reporter.progress(), options.seed.value_or(seed_from_entropy())};
  Ranks ranks{job, input, output, destination, finished, totals, budget, reporter};
  jobs::run_resumably(destination, options, [&] {
    job.progress.begin("shuffle", input.rows_of_all_tables());
    net::run_in_process(options.ranks, [&](net::Transport& transport) { ranks.run(transport); });
    if (job.failure) {
      destination.discard();
      std::rethrow_exception(job.failure);
    }
    job.progress.end();
    destination.publish(jobs::summary_of(totals.tally(), input));
    reporter.end_phase("write");
  });

  ApplyReport report = jobs::report_of(totals, input, executable, options, reporter, budget);
  report.statistics.in.bytes = dataset.stored_bytes();
  report.statistics.out = {output.rows(totals.tally()), destination.bytes_written()};
  report.statistics.partitions_kept = std::ranges::count(finished, true);
  report.statistics.ranks = options.ranks;
  return report;
}

}  // namespace

ApplyReport apply(const ApplyOptions& options) {
  check_options(options);
  ApplyReport report;
  run_with_threads(options.threads,
                   [&] { jobs::run_traced("apply", options.trace, [&] { report = run_job(options); }); });
  return report;
}

}  // namespace fanfold
