#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "shuffle/device/batch.h"
#include "shuffle/device/runtime.h"
#include "shuffle/record.h"

// What the shuffle does on a device. All work goes on the Scratch's stream and takes its memory from there, and each
// call does its own Launching. They throw std::bad_alloc if the pool is short or there are 2^31 rows, and Failure if
// the device fails.
namespace fanfold::shuffle::device {

// Where the chunk of the partitions from `first` to `end` is to be written, in device memory of any alignment.
struct ChunkPlace {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
  char* bytes = nullptr;
};

// A batch whose rows have been given their places. It must not outlive its Scratch.
class Dealing {
 public:
  virtual ~Dealing() = default;

  // Of the records of the partitions from `first` to `end`. Their chunk takes Chunk::table_bytes() more.
  [[nodiscard]] virtual Volume volume(std::uint32_t first, std::uint32_t end) const = 0;
  // Queues the writing of tables and records, and does not wait. The ranges do not overlap. Rows in none are dropped.
  virtual void write(std::span<const ChunkPlace> chunks) = 0;
};

// Records that lie one after another in device memory, at any alignment.
struct DeviceRun {
  const char* first = nullptr;
  Volume volume;
};

// Any threads may use it at once, each with its own Scratch.
class Algorithms {
 public:
  virtual ~Algorithms() = default;

  // Encodes and hashes the keys of a batch that upload() gave, and orders its rows by partition, stably. `unwanted` is
  // empty, or tells by partition whose rows count for nothing. It waits for the stream.
  [[nodiscard]] virtual std::unique_ptr<Dealing> deal(const Batch& batch, const RecordLayout& layout,
                                                      std::uint32_t partitions, const std::vector<bool>& unwanted,
                                                      Scratch& scratch) const = 0;

  // Queues the writing of the runs' records to `sorted`, which is device memory for all their bytes, in the order of
  // an encoded key, with ties in the order given. It waits for the stream on the way, but not at the end.
  virtual void sort(std::span<const DeviceRun> runs, const SortKey& key, char* sorted, Scratch& scratch) const = 0;

  // The most that sort() takes from the Scratch's device memory.
  static constexpr std::size_t sort_bytes(std::size_t rows, std::size_t runs) {
    return (rows * 60) + (runs * 16) + (std::size_t{32} << 10);
  }
};

// On the Thrust system that the caller was linked with: the host's in the program, and CUDA in the module.
const Algorithms& thrust_algorithms();

}  // namespace fanfold::shuffle::device
