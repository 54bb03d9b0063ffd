#pragma once

#include <cstddef>
#include <string>

#include "base/function_ref.h"
#include "fanfold/table_job.h"
#include "shuffle/chunk_store.h"
#include "table/scan/scan.h"

// How one memory limit is divided. A job reads first and then writes, so each phase has all of it, less what is still
// held from the one before. Where memory is short fewer threads work; none waits for memory that another holds.
namespace fanfold::jobs {

struct JobRank;

struct Budget {
  // One rank's. Throws InputError for a limit that is too small or a spill folder that cannot be used.
  static Budget of(const TableJobOptions& options, const JobRank& rank);

  [[nodiscard]] Budget with(std::size_t other_memory) const {
    return {other_memory, spill_folder, ranks, ranks_in_process, device};
  }

  std::size_t memory;
  std::string spill_folder;
  int ranks = 1;
  int ranks_in_process = 1;  // which share its descriptors
  shuffle::Device* device = nullptr;
};

struct ReadingShares {
  int readers;
  std::size_t chunk_memory;
};

ReadingShares share_for_reading(const table::Scan& scan, const Budget& budget, std::uint32_t partitions);

// The memory that a partition's work takes, if this much of it must be read back from disk.
using MemoryFor = FunctionRef<std::size_t(std::uint64_t rows, std::uint64_t spilled_bytes)>;

// Spills chunks until the `workers` largest partitions can be worked on at once, or none is left in memory. Returns the
// memory that is free for that work.
std::size_t make_room(shuffle::ChunkStore& store, std::size_t memory, int workers, MemoryFor memory_for);

struct WritingShares {
  int workers;                // partitions being written at once
  int lanes;                  // threads that make the batches of each
  std::size_t reader_memory;  // for each worker's PartitionReader
};

// `writer_bytes` is what each worker needs besides its reader.
WritingShares share_for_writing(shuffle::ChunkStore& store, const Budget& budget, std::size_t writer_bytes,
                                bool sorted);

// The one thing in an output that depends on the limit, and only on one below 256 MiB.
std::size_t row_group_bytes(std::size_t memory, std::size_t columns);

shuffle::Volume spilled_from(const shuffle::ChunkStore& store);

// Allocators keep what a phase has freed, in forms that the next cannot use.
void return_freed_memory();

}  // namespace fanfold::jobs
