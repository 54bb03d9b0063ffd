#include "fanfold/shuffle.h"

#include <algorithm>
#include <functional>

#include "base/counted.h"
#include "base/error.h"
#include "jobs/common/agreement.h"
#include "jobs/common/job_setup.h"
#include "jobs/shuffle/input.h"
#include "jobs/shuffle/output.h"

namespace fanfold {
namespace {

void check_options(const ShuffleOptions& options) {
  if (options.by.empty()) fail<InputError>("--by must name at least one column");
  jobs::check_input_and_output(options, options.table != nullptr);
  if (options.partitions < 0 || options.partitions > ShuffleOptions::kMostPartitions) {
    fail<InputError>("--partitions takes a number from 1 to {}, not {}", ShuffleOptions::kMostPartitions,
                     options.partitions);
  }
  if (options.ranks < 1 || options.ranks > ShuffleOptions::kMostRanks) {
    fail<InputError>("--ranks takes a number from 1 to {}, not {}", ShuffleOptions::kMostRanks, options.ranks);
  }
}

// What decides which columns the ranks scan together.
JobFacts given_in(const ShuffleOptions& options) {
  std::vector<std::string> sort_by;
  for (const SortColumn& column : options.sort_by) sort_by.push_back(column.name);
  return {{"--columns", jobs::fact_of(options.columns)},
          {"--sort-by", jobs::fact_of(sort_by)},
          {"--hive", options.hive ? "on" : "off"}};
}

void warn_of_skew(const JobStatistics& statistics, const table::Warn& warn) {
  constexpr std::int64_t kManyRows = 100'000;
  if (statistics.skew() < 3 || statistics.largest.rows < kManyRows) return;
  warn(text("the keys are skewed: partition {} has {}, {:.1f} times the average", statistics.largest_partition,
            counted(statistics.largest.rows, "row"), statistics.skew()));
}

// Reads this rank's share of the input into the shuffle, and then writes its share of the partitions.
void shuffle_rows(jobs::TableRank& rank, const jobs::ShuffleInput& input, jobs::ShuffleOutput& output,
                  const jobs::RankDestination& destination) {
  jobs::Reporter& reporter = rank.reporter();
  const std::uint32_t partitions = input.placement().outcomes();
  output.keep_finished();
  const std::int64_t rows_to_write = input.scan().rows() - jobs::sum_of(rank.all(), output.rows());
  const jobs::ReadingShares shares = jobs::share_for_reading(input.scan(), rank.budget(), partitions);
  shuffle::Shuffler shuffler(rank.all().transport(),
                             {.layout = input.layout(),
                              .is_whole = std::bind_front(&jobs::ShuffleInput::is_whole, &input),
                              .partitions = partitions,
                              .unwanted = destination.finished_earlier(partitions),
                              .all_to_first_rank = destination.all_to_first_rank(),
                              .memory = shares.chunk_memory,
                              .spill_folder = rank.budget().spill_folder,
                              .ranks_in_process = rank.budget().ranks_in_process,
                              .device = rank.budget().device});
  reporter.progress().begin("shuffle", input.scan().rows());
  input.read(shuffler, rank, shares.readers);
  reporter.add_traffic(shuffler.finish_input());
  reporter.add_rows_owned(shuffler.store());
  jobs::return_freed_memory();
  reporter.end_phase("shuffle");
  reporter.progress().keep();

  // Whatever reads a stream may well show it on the terminal that the bar is on.
  if (!destination.is_stream() || !destination.is_text()) reporter.progress().begin("write", rows_to_write);
  output.write(shuffler.store());
}

// Every rank runs it. The steps that find mistakes come before those that take time.
ShuffleReport run_job(jobs::TableRank& rank, const ShuffleOptions& options) {
  jobs::Reporter& reporter = rank.reporter();
  jobs::RankDestination destination(rank, options, /*partitioned=*/true);
  if (options.table) destination.forgo_resuming();
  const auto opened =
      jobs::open_dataset(options.inputs, options.table.get(), rank.scan_options(options.csv), reporter.warn());
  table::Dataset& dataset = *opened;
  jobs::check_apart(dataset, options, reporter.warn());
  const jobs::ShuffleInput input(dataset, options, reporter.warn());
  jobs::ShuffleOutput output(destination, input, options, rank);

  JobFacts facts = input.facts();
  std::ranges::move(dataset.facts(), std::back_inserter(facts));
  const std::optional<std::string> earlier = destination.begin(facts);
  reporter.end_phase("open");

  ShuffleReport report{.was_finished = earlier.has_value(), .hashed_as = input.placement().describe()};
  if (!earlier) {
    shuffle_rows(rank, input, output, destination);
    output.finish();
    reporter.progress().keep();
    reporter.end_phase("write");
    destination.publish(jobs::summary_of({output.files()}));
    reporter.end_phase("publish");
  }
  jobs::read_summary(earlier.value_or(jobs::summary_of({output.files()})), {&report.files});
  if (options.receiver.take) report.files = 0;

  const std::uint32_t partitions = input.placement().outcomes();
  JobStatistics& statistics = report.statistics = rank.statistics(output.partitions());
  statistics.in = {input.scan().rows(), dataset.stored_bytes()};
  statistics.out = {output.rows(), destination.bytes_written()};
  statistics.partitions_kept =
      earlier ? partitions : std::ranges::count(destination.finished_earlier(partitions), true);
  if (!options.hive) warn_of_skew(statistics, reporter.warn());
  report.warnings = reporter.warnings();
  return report;
}

}  // namespace

ShuffleReport shuffle_table(const ShuffleOptions& options) {
  check_options(options);
  ShuffleReport report;
  jobs::run_table_job("shuffle", options, options.ranks, given_in(options), [&](jobs::TableRank& rank) {
    ShuffleReport own = run_job(rank, options);
    if (rank.speaks_for_process()) report = std::move(own);
  });
  return report;
}

}  // namespace fanfold
