#include "jobs/apply/fold.h"

#include <algorithm>
#include <memory>
#include <tuple>

#include "base/parallel.h"
#include "base/room.h"
#include "fanfold/trace.h"
#include "jobs/apply/group_costs.h"
#include "jobs/apply/group_stream.h"
#include "matrix/arena.h"

namespace fanfold::jobs {
namespace {

const trace::Name kBatch("batch of groups", 0, "groups");
const trace::Name kPartition("run partition");

std::size_t memory_needed(const FoldJob& job, const shuffle::ChunkStore& store, std::uint32_t partition) {
  return GroupCosts(job.input).of_partition(store.volume(partition).rows, store.bytes_to_read(partition));
}

// Partitions that stand out come first, so that no thread is left alone with one at the end. The rest keep their order,
// in which spill space is released. Those that are not wanted are released at once.
std::vector<std::uint32_t> largest_first(shuffle::Shuffler& shuffler,
                                         FunctionRef<std::size_t(std::uint32_t)> how_many_at_once) {
  const shuffle::ChunkStore& store = shuffler.store();
  const std::vector<bool>& unwanted = shuffler.plan().unwanted;
  std::vector<std::uint32_t> order;
  std::uint64_t all_rows = 0;
  for (std::uint32_t partition = store.range().first; partition < store.range().end; ++partition) {
    all_rows += store.volume(partition).rows;
    if (unwanted.empty() || !unwanted[partition]) {
      order.push_back(partition);
    } else {
      shuffler.store().release(partition);
    }
  }
  std::ranges::stable_sort(order, {}, [&](std::uint32_t partition) {
    const std::uint64_t rows = store.volume(partition).rows;
    const bool stands_out = rows * order.size() > 2 * all_rows;
    return std::tuple(how_many_at_once(partition), stands_out ? all_rows - rows : all_rows);
  });
  return order;
}

// Cuts a partition's groups into tasks of about equal rows, so that idle threads can share even a small partition.
// Groups that are a task by themselves come first, by size.
std::vector<std::span<shuffle::Group>> cut_into_tasks(std::span<shuffle::Group> groups) {
  constexpr std::size_t kTasksPerThread = 32;
  std::size_t rows = 0;
  for (const shuffle::Group& group : groups) rows += group.records.size();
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

void run_task(std::span<const shuffle::Group> groups, GroupRunner& runner, FoldJob& job, ResultBuffer& results) {
  // A group of a few rows would otherwise spend longer waiting for them than using them.
  constexpr std::size_t kRowsFetchedAhead = 16;
  const trace::Scope running(kBatch, std::ssize(groups));
  const std::size_t payload_bytes = job.input.layout().head_bytes;
  for (std::size_t at = 0; at < groups.size() && !job.cancelled.load(std::memory_order_relaxed); ++at) {
    const std::span<const shuffle::Record> next = groups[std::min(at + 1, groups.size() - 1)].records;
    for (const shuffle::Record record : next.first(std::min(next.size(), kRowsFetchedAhead))) {
      __builtin_prefetch(record);
      __builtin_prefetch(record + payload_bytes);
    }
    runner.run(groups[at], results);
    job.progress.advance(std::ssize(groups[at].records));
  }
}

// Some threads' work on some partitions, with the memory that they reuse from one to the next.
class Stage {
 public:
  Stage(FoldJob& job, shuffle::ChunkStore& store, const Budget& budget, Results& results, Reporter& reporter)
      : job_(job), store_(store), budget_(budget), results_(results), reporter_(reporter), runners_(thread_count()) {}

  void run(std::span<const std::uint32_t> partitions, int workers) {
    std::vector<shuffle::Grouper> groupers(workers);
    std::vector readers(workers, shuffle::ExtentReader(job_.input.layout()));
    parallel_for_on_workers(std::ssize(partitions), workers, [&](std::int64_t turn, int worker) {
      if (!job_.cancelled) fold(partitions[turn], readers[worker], groupers[worker]);
    });
  }

 private:
  void fold(std::uint32_t partition, shuffle::ExtentReader& reader, shuffle::Grouper& grouper) {
    const trace::Scope running(kPartition, partition);
    const std::size_t outputs = job_.call.kept_outputs().size();
    std::vector<ResultBuffer> buffers(thread_count(), {results_, partition, outputs});
    const auto run = [&](std::span<const shuffle::Run> runs) {
      run_groups(grouper.group(runs, job_.input.layout()), buffers);
    };
    bool all_fitted = true;
    if (memory_needed(job_, store_, partition) < budget_.memory) {
      reader.open(store_.extents(partition));
      run(reader.next(store_.bytes_to_read(partition), 0));
    } else {
      const std::size_t for_sorting = budget_.memory / 4;
      shuffle::PartitionReader sorted(job_.input.layout(), shuffle::SortKey::Field::key, for_sorting,
                                      budget_.spill_folder, store_.device());
      sorted.open(store_.extents(partition));
      all_fitted =
          stream_groups(sorted, budget_.with(budget_.memory - for_sorting), job_, buffers[thread_index()], run);
      reporter_.add_spill(sorted);
    }
    store_.release(partition);
    if (job_.cancelled) return;

    Tally tally(outputs);
    tally.counts.input = store_.volume(partition);
    for (ResultBuffer& buffer : buffers) {
      buffer.flush();
      tally.merge(buffer.tally);
      all_fitted = all_fitted && buffer.all_fitted;
    }
    // A job that is resumed may have more memory, and should then try again.
    results_.finish_partition(partition, tally, /*is_final=*/all_fitted);
  }

  void run_groups(std::span<shuffle::Group> groups, std::span<ResultBuffer> buffers) {
    const auto tasks = cut_into_tasks(groups);
    parallel_for_in_order(std::ssize(tasks), [&](std::int64_t task) {
      std::unique_ptr<GroupRunner>& runner = runners_[thread_index()];
      if (!runner) {
        arena::keep_at_most(budget_.memory / 8 / thread_count());
        runner = std::make_unique<GroupRunner>(job_, budget_.memory / 2 / thread_count());
      }
      run_task(tasks[task], *runner, job_, buffers[thread_index()]);
    });
  }

  FoldJob& job_;
  shuffle::ChunkStore& store_;
  const Budget& budget_;
  Results& results_;
  Reporter& reporter_;
  std::vector<std::unique_ptr<GroupRunner>> runners_;  // by thread
};

}  // namespace

void fold_groups(FoldJob& job, shuffle::Shuffler& shuffler, const Budget& budget, Results& results,
                 Reporter& reporter) {
  const ValueLimit largest(job.options.memory);
  shuffle::ChunkStore& store = shuffler.store();
  const GroupCosts costs(job.input);
  const Budget room = budget.with(make_room(store, budget.memory, thread_count(), [&](auto rows, auto spilled_bytes) {
    return costs.of_partition(rows, spilled_bytes);
  }));
  reporter.add_spill(spilled_from(store));
  // Zero for a partition that must be streamed.
  const auto how_many_at_once = [&](std::uint32_t partition) {
    return std::min<std::size_t>(room.memory / (memory_needed(job, store, partition) + 1), thread_count());
  };

  const std::vector<std::uint32_t> order = largest_first(shuffler, how_many_at_once);
  for (auto first = order.begin(); first != order.end();) {
    const std::size_t at_once = how_many_at_once(*first);
    const auto end = std::find_if(first, order.end(), [&](auto next) { return how_many_at_once(next) != at_once; });
    Stage(job, store, room, results, reporter).run({first, end}, std::max(static_cast<int>(at_once), 1));
    first = end;
  }
}

}  // namespace fanfold::jobs
