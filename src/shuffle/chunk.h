#pragma once

#include <cstdint>
#include <cstring>

#include "base/spill_file.h"
#include "shuffle/record.h"

namespace fanfold::shuffle {

class Device;

// The stretch of the input that a chunk's rows came from. A partition is read in the order of its chunks' labels, which
// is why no result depends on which thread or rank read what.
struct Label {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

struct PartitionRange {
  [[nodiscard]] std::uint32_t size() const { return end - first; }
  // Share number `share` of `shares` that are as equal as can be. Some are empty if there are too few partitions.
  [[nodiscard]] PartitionRange share(std::uint64_t share, std::uint64_t shares) const {
    const auto start_of = [&](std::uint64_t at) {
      return first + static_cast<std::uint32_t>(((at * size()) + shares - 1) / shares);
    };
    return {start_of(share), start_of(share + 1)};
  }

  std::uint32_t first = 0;
  std::uint32_t end = 0;
};

// Records in partition order, behind a table. The table has a mark before each partition of a range and one after the
// last: the Volume from the start of the chunk, table included. Chunks are the same in memory, in a message and on
// disk.
struct Chunk {
  static constexpr std::size_t table_bytes(std::uint32_t partitions) { return (partitions + 1) * sizeof(Volume); }

  [[nodiscard]] Volume mark(std::uint32_t number) const {
    Volume mark;
    std::memcpy(&mark, bytes + (number * sizeof mark), sizeof mark);
    return mark;
  }

  Label label;
  const char* bytes;
};

// One partition's records in one chunk, or a sorted run: in memory, which may be a device's, or else in a file.
struct Extent {
  Volume volume;
  const char* memory = nullptr;
  const SpillFile* file = nullptr;
  std::uint64_t offset = 0;
  Device* device = nullptr;
};

}  // namespace fanfold::shuffle
