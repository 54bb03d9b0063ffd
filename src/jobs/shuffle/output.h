#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "jobs/common/budget.h"
#include "jobs/common/record_batches.h"
#include "jobs/common/reporter.h"
#include "jobs/shuffle/input.h"
#include "table/write/destination.h"

namespace fanfold::jobs {

// The files that a shuffle's partitions become: one each, a folder for each key, or all in order in one.
class ShuffleOutput {
 public:
  // Throws InputError if the destination cannot take them. The arguments must outlive it.
  ShuffleOutput(table::Destination& destination, const ShuffleInput& input, const ShuffleOptions& options,
                std::size_t memory, Reporter& reporter);

  // Takes over what an earlier run finished, and returns which partitions those are, or nothing if none.
  std::vector<bool> keep_finished();
  // Every rank calls it at once, for its own partitions.
  void write(shuffle::Shuffler& shuffler, const Budget& budget);
  // Makes sure that every row is accounted for, after all ranks have written.
  void finish();

  [[nodiscard]] const std::vector<shuffle::Volume>& partitions() const { return volumes_; }
  [[nodiscard]] std::int64_t files() const { return files_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }

 private:
  using Files = std::vector<table::WrittenFile>;

  [[nodiscard]] BatchPointer batch_of(std::span<const shuffle::Record> records);
  Files write_file(std::uint32_t partition, shuffle::PartitionReader& reader, int lanes, MakeBatch make_batch);
  Files write_folders(std::uint32_t partition, shuffle::PartitionReader& reader, MakeBatch make_batch);
  void record_finished(std::uint32_t partition, const Files& files);

  table::Destination& destination_;
  const ShuffleInput& input_;
  const ShuffleOptions& options_;
  Reporter& reporter_;
  table::TableLayout layout_;
  std::vector<shuffle::Volume> volumes_;  // by partition
  std::atomic<std::int64_t> files_ = 0;
  std::atomic<std::int64_t> rows_ = 0;
};

}  // namespace fanfold::jobs
