#include "fanfold/shuffle.h"

#include <algorithm>
#include <mutex>

#include "base/counted.h"
#include "base/error.h"
#include "base/parallel.h"
#include "jobs/common/budget.h"
#include "jobs/common/job_setup.h"
#include "jobs/common/job_trace.h"
#include "jobs/common/reporter.h"
#include "jobs/shuffle/input.h"
#include "jobs/shuffle/output.h"
#include "net/in_process.h"
#include "table/keys/hash.h"

namespace fanfold {
namespace {

void check_options(const ShuffleOptions& options) {
  if (options.by.empty()) fail<InputError>("--by must name at least one column");
  if (options.partitions < 0 || options.partitions > ShuffleOptions::kMostPartitions) {
    fail<InputError>("--partitions takes a number from 1 to {}, not {}", ShuffleOptions::kMostPartitions,
                     options.partitions);
  }
  if (options.ranks < 1 || options.ranks > ShuffleOptions::kMostRanks) {
    fail<InputError>("--ranks takes a number from 1 to {}, not {}", ShuffleOptions::kMostRanks, options.ranks);
  }
}

std::uint64_t fingerprint_of(const JobFacts& facts) {
  std::uint64_t hash = 0;
  for (const JobFact& fact : facts)
    hash = table::hash_pair(hash, table::hash_key(fact.value.data(), fact.value.size()));
  return hash;
}

void warn_of_skew(const JobStatistics& statistics, const table::Warn& warn) {
  constexpr std::int64_t kManyRows = 100'000;
  if (statistics.skew() < 3 || statistics.largest.rows < kManyRows) return;
  warn(text("the keys are skewed: partition {} has {}, {:.1f} times the average", statistics.largest_partition,
            counted(statistics.largest.rows, "row"), statistics.skew()));
}

// Each rank reads its share of the input into the shuffle, and then writes its share of the partitions.
void run_ranks(const jobs::ShuffleInput& input, jobs::ShuffleOutput& output, const shuffle::ShufflePlan& plan,
               int ranks, const jobs::Budget& budget, jobs::Reporter& reporter, bool shows_writing) {
  Progress& progress = reporter.progress();
  const std::int64_t rows_to_write = input.scan().rows() - output.rows();
  std::once_flag shuffled;
  progress.begin("shuffle", input.scan().rows());
  net::run_in_process(ranks, [&](net::Transport& transport) {
    const jobs::Budget own = budget.with(budget.memory / ranks);
    const jobs::ReadingShares shares = jobs::share_for_reading(input.scan(), own.memory, plan.partitions, ranks);
    shuffle::ShufflePlan own_plan = plan;
    own_plan.memory = shares.chunk_memory;
    shuffle::Shuffler shuffler(transport, std::move(own_plan));
    input.read(shuffler, transport, shares.readers, progress);
    shuffler.finish_input();
    std::call_once(shuffled, [&] {
      jobs::return_freed_memory();
      reporter.end_phase("shuffle");
      progress.keep();
      if (shows_writing) progress.begin("write", rows_to_write);
    });
    output.write(shuffler, plan.all_to_first_rank ? budget : own);
  });
  progress.keep();
}

// The steps that find mistakes come before those that take time.
ShuffleReport run_job(const ShuffleOptions& options) {
  jobs::Reporter reporter(options.quiet);
  const jobs::Budget budget = jobs::Budget::of(options);
  table::Destination destination(jobs::destination_of(options, /*partitioned=*/true));
  table::Dataset dataset(options.inputs, {options.csv, budget.spill_folder, budget.memory}, reporter.warn());
  jobs::check_apart(dataset, options, reporter.warn());
  const jobs::ShuffleInput input(dataset, options, reporter.warn());
  jobs::ShuffleOutput output(destination, input, options, budget.memory, reporter);

  JobFacts facts = input.facts();
  std::ranges::move(dataset.facts(), std::back_inserter(facts));
  const std::optional<std::string> earlier = destination.begin(facts);
  const shuffle::ShufflePlan plan{.layout = input.layout(),
                                  .partitions = input.placement().outcomes(),
                                  .unwanted = output.keep_finished(),
                                  .all_to_first_rank = !destination.is_folder(),
                                  .spill_folder = budget.spill_folder,
                                  .exchange = {.fingerprint = fingerprint_of(facts)}};
  reporter.end_phase("open");

  ShuffleReport report{.was_finished = earlier.has_value(), .hashed_as = input.placement().describe()};
  if (!earlier) {
    jobs::run_resumably(destination, options, [&] {
      // Whatever reads a stream may well show it on the terminal that the bar is on.
      run_ranks(input, output, plan, options.ranks, budget, reporter,
                !destination.is_stream() || !destination.is_text());
      output.finish();
      reporter.end_phase("write");
      destination.publish(jobs::summary_of({output.files()}));
      reporter.end_phase("publish");
    });
  }
  jobs::read_summary(earlier.value_or(jobs::summary_of({output.files()})), {&report.files});

  JobStatistics& statistics = report.statistics = reporter.statistics(output.partitions(), budget.memory);
  statistics.in = {input.scan().rows(), dataset.stored_bytes()};
  statistics.out = {output.rows(), destination.bytes_written()};
  statistics.partitions_kept = earlier ? plan.partitions : std::ranges::count(plan.unwanted, true);
  statistics.ranks = options.ranks;
  if (!options.hive) warn_of_skew(statistics, reporter.warn());
  report.warnings = reporter.warnings();
  return report;
}

}  // namespace

ShuffleReport shuffle_table(const ShuffleOptions& options) {
  check_options(options);
  ShuffleReport report;
  run_with_threads(options.threads,
                   [&] { jobs::run_traced("shuffle", options.trace, [&] { report = run_job(options); }); });
  return report;
}

}  // namespace fanfold
