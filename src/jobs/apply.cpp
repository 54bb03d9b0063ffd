#include "fanfold/apply.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "base/error.h"
#include "jobs/apply/binding.h"
#include "jobs/apply/fold.h"
#include "jobs/apply/input.h"
#include "jobs/apply/metadata.h"
#include "jobs/apply/output.h"
#include "jobs/apply/report.h"
#include "jobs/common/agreement.h"
#include "jobs/common/job_setup.h"
#include "runtime/executable.h"

namespace fanfold {
namespace {

bool reads_memory(const ApplyOptions& options) {
  return options.table || std::ranges::any_of(options.with, [](const auto& table) { return table.rows != nullptr; });
}

void check_options(const ApplyOptions& options) {
  if (options.by.empty()) fail<InputError>("--by must name at least one column");
  jobs::check_input_and_output(options, reads_memory(options));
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

// What decides which columns the ranks scan together, and what they gather at the end.
JobFacts given_in(const ApplyOptions& options) {
  std::vector<std::string> arguments;
  for (const auto& [parameter, argument] : options.arguments) arguments.push_back(text("{}={}", parameter, argument));
  std::vector<std::string> with;
  for (const ApplyOptions::Table& table : options.with) with.push_back(jobs::flag_text_of(table));
  return {{"the function", options.function},
          {"--arg", jobs::fact_of(arguments)},
          {"--with", jobs::fact_of(with)},
          {"--order-by", jobs::fact_of(options.order_by)},
          {"--time", options.time},
          {"--per-row", jobs::fact_of(options.per_row)},
          {"--stats", options.stats ? "on" : "off"}};
}

std::uint64_t agree_on_seed(net::Collectives& all, const ApplyOptions& options) {
  if (options.seed) return *options.seed;
  std::random_device device;
  const std::uint64_t own = std::uniform_int_distribution<std::uint64_t>()(device);
  return net::WireReader(net::view_of(all.broadcast(0, net::WireWriter().put(own).bytes())), 0).get<std::uint64_t>();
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

// Reads this rank's share of the tables into the shuffle, and runs the groups of its partitions.
void compute_results(jobs::TableRank& rank, const jobs::Budget& budget, jobs::ApplyInput& input, jobs::FoldJob& job,
                     jobs::RankDestination& destination, jobs::Results& results) {
  jobs::Reporter& reporter = rank.reporter();
  const jobs::ReadingShares shares = input.share_for_reading(budget);
  shuffle::Shuffler shuffler(rank.all().transport(), {.layout = input.layout(),
                                                      .is_whole = std::bind_front(&jobs::ApplyInput::is_whole, &input),
                                                      .partitions = input.partitions(),
                                                      .unwanted = destination.finished_earlier(input.partitions()),
                                                      .memory = shares.chunk_memory,
                                                      .spill_folder = budget.spill_folder,
                                                      .ranks_in_process = budget.ranks_in_process,
                                                      .device = budget.device});
  reporter.progress().begin("shuffle", input.rows_of_all_tables());
  const std::int64_t rows_kept = jobs::sum_of(rank.all(), results.keep_finished());
  input.read(shuffler, rank, shares.readers);
  reporter.add_traffic(shuffler.finish_input());
  reporter.add_rows_owned(shuffler.store());
  jobs::return_freed_memory();
  reporter.end_phase("read and partition");

  reporter.progress().begin("run", input.rows_of_all_tables() - rows_kept);
  jobs::fold_groups(job, shuffler, budget, results, reporter);
  if (job.failure) {
    destination.abandon();
    std::rethrow_exception(job.failure);
  }
  rank.throw_if_stopped();
}

// Computes this rank's results, and then writes its parts of the output from those of all ranks.
void fold_and_write(jobs::TableRank& rank, jobs::ApplyInput& input, jobs::FoldJob& job, const jobs::Output& output,
                    jobs::RankDestination& destination, jobs::Totals& totals) {
  jobs::Reporter& reporter = rank.reporter();
  const jobs::Budget& budget = rank.budget();
  const jobs::Budget for_results = budget.with(budget.memory / 8);
  jobs::Results results(rank.all().transport(), destination, output.routing(), input.key_codec(), totals, for_results);
  compute_results(rank, budget.with(budget.memory - for_results.memory), input, job, destination, results);
  reporter.add_traffic(results.finish());
  totals.combine(rank.all());
  jobs::return_freed_memory();
  reporter.end_phase("group and run");
  reporter.progress().end();

  // Whatever reads a stream may well show it on the terminal that the bar is on, or that groups have printed to.
  rank.liaison().flush();
  rank.all().barrier();
  if (!destination.is_stream() || job.options.receiver.take)
    reporter.progress().begin("write", output.rows(totals.tally()));
  output.write(results.store(), totals.tally());
}

// Every rank runs it. The steps that find mistakes come before those that take time.
ApplyReport run_job(jobs::TableRank& rank, ApplyOptions options) {
  jobs::Reporter& reporter = rank.reporter();
  jobs::Call call(options);
  rank.require_same(jobs::facts_of_scripts(call));
  jobs::RankDestination destination(rank, options, /*partitioned=*/false);
  if (reads_memory(options)) destination.forgo_resuming();
  const auto opened =
      jobs::open_dataset(options.inputs, options.table.get(), rank.scan_options(options.csv), reporter.warn());
  table::Dataset& dataset = *opened;
  jobs::check_apart(dataset, options, reporter.warn());
  respell_columns(options, dataset);
  const std::vector<jobs::SideTable> sides = jobs::open_side_tables(options, rank);
  jobs::bind_to_tables(call, dataset, sides, options, rank.budget().memory, reporter.warn());
  jobs::ApplyInput input(dataset, sides, call, options, reporter.warn());
  const jobs::Output output(destination, dataset, input, call, options, rank);
  reporter.end_phase("open");

  const runtime::Executable executable(call.compile(),
                                       {.fuse = options.fuse, .measure = options.stats, .runs_are_brief = true});
  if (const auto summary = destination.begin(jobs::facts_of(call, options, input.partitions(), dataset, sides))) {
    return jobs::report_of_finished(*summary, input, rank);
  }
  reporter.end_phase("compile");

  jobs::Totals totals(call.kept_outputs().size(), input.partitions());
  jobs::FoldJob job{
      executable, call, input, options, reporter.progress(), rank.liaison(), agree_on_seed(rank.all(), options)};
  fold_and_write(rank, input, job, output, destination, totals);
  destination.publish(jobs::summary_of(totals.tally(), input));
  reporter.progress().end();
  reporter.end_phase("write");

  ApplyReport report = jobs::report_of(totals, input, executable, options, rank);
  report.statistics.in.bytes = dataset.stored_bytes();
  report.statistics.out = {output.rows(totals.tally()), destination.bytes_written()};
  report.statistics.partitions_kept = std::ranges::count(destination.finished_earlier(input.partitions()), true);
  return report;
}

}  // namespace

ApplyReport apply(const ApplyOptions& options) {
  check_options(options);
  ApplyReport report;
  jobs::run_table_job("apply", options, options.ranks, given_in(options), [&](jobs::TableRank& rank) {
    ApplyReport own = run_job(rank, options);
    if (rank.speaks_for_process()) report = std::move(own);
  });
  return report;
}

}  // namespace fanfold
