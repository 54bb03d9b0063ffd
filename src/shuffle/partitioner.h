#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "base/large_vector.h"
#include "shuffle/chunk.h"

namespace fanfold::shuffle {

// A power of two that makes a partition of evenly spread keys small enough to be grouped in cache or, for a huge table,
// in little memory.
std::uint32_t cache_sized_partitions(std::int64_t rows, const RecordLayout& layout);

// The fields of some rows, by column. Those that the layout lacks are not read.
struct Columns {
  // Writes the payloads of the rows from `first` on. It may change `tails`.
  using WritePayloads = FunctionRef<void(std::size_t first, std::span<char* const> heads, std::span<char*> tails)>;

  const table::EncodedKeys& keys;
  const table::EncodedKeys& order;
  std::span<const std::size_t> tail_sizes;
  WritePayloads write_payloads;
};

// Deals a batch's rows into chunks in one pass, while it is still in cache: count(), then lay_out() for each range of
// partitions, then scatter(). It is one thread's, and reuses its memory.
class Partitioner {
 public:
  Partitioner(RecordLayout layout, std::uint32_t partitions);

  // `chosen` is each row's partition, and must live until scatter(). The rows come by column or as finished records.
  void count(std::span<const std::uint32_t> chosen, const Columns& columns);
  void count(std::span<const std::uint32_t> chosen, std::span<const Record> records);

  [[nodiscard]] Volume volume(PartitionRange range) const;
  [[nodiscard]] std::size_t chunk_bytes(PartitionRange range) const;
  // Writes the table of the range's chunk, and makes its rows go there.
  void lay_out(PartitionRange range, char* chunk);

  void scatter(const Columns& columns);
  void scatter(std::span<const Record> records);

 private:
  void count_rows(std::span<const std::uint32_t> chosen);
  void claim_places(std::size_t first, std::span<char*> records);

  RecordLayout layout_;
  std::span<const std::uint32_t> chosen_;
  std::vector<std::size_t> sizes_;  // by row, unless all have one width
  std::vector<Volume> volumes_;     // by partition
  std::vector<char*> cursors_;      // likewise
};

}  // namespace fanfold::shuffle
