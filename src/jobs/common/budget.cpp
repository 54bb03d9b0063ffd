#include "jobs/common/budget.h"

#include <arrow/memory_pool.h>
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/spill_file.h"
#include "jobs/common/ranks.h"
#include "shuffle/partition_reader.h"

namespace fanfold::jobs {
namespace {

constexpr std::size_t kLeastLimit = 64 * kKiB;
// A batch on its way out: as records, as columns and as text.
constexpr std::size_t kLaneBytes = 4 * kMiB;

int how_many_fit(std::size_t memory, std::size_t each, std::size_t most) {
  return static_cast<int>(std::max<std::size_t>(std::min(memory / each, most), 1));
}

// A thread that reads or writes has a few files open: its own, a folder, and one or two of sorted runs.
std::size_t threads_with_descriptors(int ranks) {
  constexpr rlim_t kReserved = 32;
  constexpr rlim_t kEach = 4;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const std::size_t in_process = left_of(files.rlim_cur, kReserved) / kEach;
  return std::clamp<std::size_t>(in_process / ranks, 1, thread_count());
}

// Twice its fair share, since the others' threads join it as they run out of work.
std::size_t threads_for_largest(const shuffle::ChunkStore& store) {
  std::uint64_t all = 1;
  std::uint64_t largest = 0;
  for (std::uint32_t partition = store.range().first; partition < store.range().end; ++partition) {
    all += store.volume(partition).bytes;
    largest = std::max(largest, store.volume(partition).bytes);
  }
  return std::min<std::size_t>(((2 * largest * thread_count()) + (all / 2)) / all, thread_count());
}

}  // namespace

Budget Budget::of(const TableJobOptions& options, const JobRank& rank) {
  if (options.memory != 0 && options.memory < kLeastLimit) {
    fail<InputError>("--memory {} is too little to work in; give it a unit, as in 256MiB", size_text(options.memory));
  }
  return {options.memory != 0 ? options.memory / rank.ranks_in_process : default_memory_limit() / rank.ranks_on_host,
          fanfold::spill_folder(options.spill_dir), rank.all.ranks(), rank.ranks_in_process};
}

ReadingShares share_for_reading(const table::Scan& scan, const Budget& budget, std::uint32_t partitions) {
  const std::size_t memory = budget.memory;
  // A batch's keys and partition numbers, the partitioner's counts and cursors, and its chunks for other ranks. A
  // device needs a pinned copy of the batch.
  const std::size_t each = scan.reader_bytes() + (2 * kMiB) + (partitions * std::size_t{24}) +
                           (budget.ranks > 1 ? 4 * kMiB : 0) + (budget.device != nullptr ? 4 * kMiB : 0);
  const int readers = how_many_fit(memory / 3, each, threads_with_descriptors(budget.ranks_in_process));
  return {readers, std::max(left_of(memory, readers * each), memory / 4)};
}

std::size_t make_room(shuffle::ChunkStore& store, std::size_t memory, int workers, MemoryFor memory_for) {
  const auto wanted = [&](bool all_spilled) {
    std::vector<std::size_t> needs;
    for (std::uint32_t partition = store.range().first; partition < store.range().end; ++partition) {
      const shuffle::Volume volume = store.volume(partition);
      needs.push_back(memory_for(volume.rows, all_spilled ? volume.bytes : store.bytes_to_read(partition)));
    }
    std::ranges::sort(needs, std::greater());
    needs.resize(workers);
    return std::reduce(needs.begin(), needs.end());
  };
  if (store.memory_held() + wanted(false) > memory) store.spill_down_to(left_of(memory, wanted(true)));
  return left_of(memory, store.memory_held());
}

WritingShares share_for_writing(shuffle::ChunkStore& store, const Budget& budget, std::size_t writer_bytes,
                                bool sorted) {
  const std::size_t memory = budget.memory;
  // With less, a sort would make too many runs.
  const std::size_t least_reader = sorted ? 8 * kMiB : 0;
  const std::size_t fixed = writer_bytes + kLaneBytes;
  const std::size_t threads = thread_count();
  const int workers =
      how_many_fit(memory, fixed + least_reader,
                   std::min<std::size_t>(threads_with_descriptors(budget.ranks_in_process), store.range().size()));
  const int lanes =
      how_many_fit(memory / workers / 8, kLaneBytes, std::max(threads / workers, threads_for_largest(store)));
  const std::size_t besides_reader = writer_bytes + (lanes * kLaneBytes);

  // Workers have equal shares, so the largest partition sets them all.
  const std::size_t free = make_room(store, memory, 1, [&](std::uint64_t rows, std::uint64_t spilled_bytes) {
    return workers * (besides_reader + shuffle::PartitionReader::memory_for(rows, spilled_bytes, sorted));
  });
  return {workers, lanes, std::max(left_of(free / workers, besides_reader), std::min(free / workers / 2, 8 * kMiB))};
}

// With less for each column, describing the row groups in the footer would take more memory than was saved.
std::size_t row_group_bytes(std::size_t memory, std::size_t columns) {
  return std::clamp(std::max(memory / 4, columns * 64 * kKiB), 8 * kMiB, 64 * kMiB);
}

shuffle::Volume spilled_from(const shuffle::ChunkStore& store) {
  shuffle::Volume sum;
  for (std::uint32_t partition = store.range().first; partition < store.range().end; ++partition) {
    sum += store.spilled(partition);
  }
  return sum;
}

void return_freed_memory() {
  arrow::default_memory_pool()->ReleaseUnused();
  malloc_trim(0);
}

}  // namespace fanfold::jobs
