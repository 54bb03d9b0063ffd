#include "jobs/apply/fold.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <random>

#include "base/parallel.h"
#include "jobs/apply/group_runner.h"

namespace fanfold::jobs {
namespace {

std::uint64_t seed_from_entropy() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

std::vector<std::uint32_t> largest_first(const shuffle::Partitioner& partitioner) {
  std::vector<std::uint32_t> order(partitioner.partitions());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t partition) { return partitioner.rows(partition); });
  return order;
}

// Cuts a partition's groups into tasks of about equal rows, so that idle threads can share even a small partition.
// Groups that are a task by themselves come first, by size.
std::vector<std::span<shuffle::Group>> cut_into_tasks(std::span<shuffle::Group> groups, std::size_t rows) {
  constexpr std::size_t kTasksPerThread = 32;
  const std::size_t task_rows = rows / (kTasksPerThread * thread_count());
  const auto rows_of = [](const shuffle::Group& group) { return group.records.size(); };
  const auto small = std::ranges::partition(groups, [&](std::size_t size) { return size >= task_rows; }, rows_of);
  std::ranges::sort(groups.begin(), small.begin(), std::greater(), rows_of);

  std::vector<std::span<shuffle::Group>> tasks;
  while (!groups.empty()) {
    std::size_t count = 0;
    for (std::size_t taken = 0; count < groups.size() && (count == 0 || taken < task_rows);) {
      taken += rows_of(groups[count++]);
    }
    tasks.push_back(groups.first(count));
    groups = groups.subspan(count);
  }
  return tasks;
}

void run_task(std::span<const shuffle::Group> groups, GroupRunner& runner, FoldJob& job) {
  // A group of a few rows would otherwise spend longer waiting for them than using them.
  constexpr std::size_t kRowsFetchedAhead = 16;
  const std::size_t payload_bytes = job.input.partitions().layout().words * shuffle::RecordLayout::kWordBytes;
  for (std::size_t at = 0; at < groups.size() && !job.cancelled.load(std::memory_order_relaxed); ++at) {
    const std::span<const shuffle::Record> next = groups[std::min(at + 1, groups.size() - 1)].records;
    for (const shuffle::Record record : next.first(std::min(next.size(), kRowsFetchedAhead))) {
      __builtin_prefetch(record);
      __builtin_prefetch(record + payload_bytes);
    }
    runner.run(groups[at]);
    job.progress.advance(std::ssize(groups[at].records));
  }
}

}  // namespace

Results fold_groups(const runtime::Executable& executable, const Call& call, const PartitionedInput& input,
                    const ApplyOptions& options, Progress& progress) {
  Results results{ResultStore(call.kept_outputs().size())};
  if (!options.per_row.empty()) results.places.resize(input.rows());
  FoldJob job{executable,    call, input, options, progress, options.seed ? *options.seed : seed_from_entropy(),
              results.places};
  std::vector<shuffle::Grouper> groupers(thread_count());
  std::vector<std::unique_ptr<GroupRunner>> runners(thread_count());

  progress.begin("running", input.rows());
  const shuffle::Partitioner& partitioner = input.partitions();
  const std::vector<std::uint32_t> order = largest_first(partitioner);
  parallel_for_in_order(std::ssize(order), [&](std::int64_t turn) {
    if (job.cancelled) return;
    const std::vector<shuffle::Run> runs = partitioner.runs(order[turn]);
    const auto groups = groupers[thread_index()].group(runs, partitioner.layout());
    const auto tasks = cut_into_tasks(groups, partitioner.rows(order[turn]));
    parallel_for_in_order(std::ssize(tasks), [&](std::int64_t task) {
      std::unique_ptr<GroupRunner>& runner = runners[thread_index()];
      if (!runner) runner = std::make_unique<GroupRunner>(job);
      run_task(tasks[task], *runner, job);
    });
  });
  if (job.failure) std::rethrow_exception(job.failure);

  for (const auto& runner : runners) {
    if (runner) results.store.take_over(std::move(runner->results()));
  }
  results.store.sort_by_key();
  return results;
}

}  // namespace fanfold::jobs
