#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/large_vector.h"
#include "shuffle/record.h"

namespace fanfold::shuffle {

// A power of two that makes a partition of evenly spread keys small enough to be grouped in cache.
std::uint32_t cache_sized_partitions(std::int64_t rows, const RecordLayout& layout);

// Consecutive rows of the input, by column.
struct Batch {
  std::int64_t first_row;  // in the whole input: the batch's place in every partition
  std::size_t rows;
  std::span<const void* const> words;  // for each word of the payload, an array with one for each row
  const table::EncodedKeys& keys;
  const table::EncodedKeys& order;
};

// Deals rows into partitions by the hash of their keys. Each batch becomes a chunk, in one pass while it is still in
// cache: its records in partition order, behind a table of where each partition starts. Create and use it within one
// run_with_threads.
class Partitioner {
 public:
  Partitioner(RecordLayout layout, std::uint32_t partitions);

  [[nodiscard]] const RecordLayout& layout() const { return layout_; }
  [[nodiscard]] std::uint32_t partitions() const { return partitions_; }

  // Any threads may insert at once, in any order.
  void insert(const Batch& batch);
  void finish_input();

  // These two need finish_input(). The runs are in input order, and live as long as the partitioner.
  [[nodiscard]] std::size_t rows(std::uint32_t partition) const { return rows_[partition]; }
  [[nodiscard]] std::vector<Run> runs(std::uint32_t partition) const;

 private:
  struct Extent {
    std::size_t offset;  // of the first record, from the chunk's start
    std::size_t rows;
  };
  struct Chunk {
    std::int64_t first_row;
    const Extent* extents;  // one for each partition, at the chunk's start
  };
  struct alignas(64) Inserter {
    Slab memory;
    std::vector<Chunk> chunks;
    LargeVector<std::uint32_t> destinations;  // by row
    std::vector<Extent> extents;
    std::vector<char*> cursors;
  };

  RecordLayout layout_;
  std::uint32_t partitions_;
  std::vector<Inserter> inserters_;  // by thread
  std::vector<Chunk> chunks_;
  std::vector<std::size_t> rows_;
};

}  // namespace fanfold::shuffle
