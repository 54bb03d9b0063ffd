#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "jobs/common/rank_destination.h"
#include "jobs/common/record_batches.h"
#include "jobs/shuffle/input.h"

namespace fanfold::jobs {

// The files that a shuffle's partitions become: one each, a folder for each key, or all in order in one.
class ShuffleOutput {
 public:
  // Throws InputError if the destination cannot take them. The arguments must outlive it.
  ShuffleOutput(RankDestination& destination, const ShuffleInput& input, const ShuffleOptions& options,
                TableRank& rank);

  // Takes over this rank's share of what an earlier run finished.
  void keep_finished();
  // This rank's partitions.
  void write(shuffle::ChunkStore& store);
  // All ranks call it at once, to make sure that every row is accounted for.
  void finish();

  // These are this rank's own, but after finish() the files and rows are the job's.
  [[nodiscard]] const std::vector<shuffle::Volume>& partitions() const { return volumes_; }
  [[nodiscard]] std::int64_t files() const { return files_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }

 private:
  using Files = std::vector<table::WrittenFile>;

  [[nodiscard]] BatchPointer batch_of(std::span<const shuffle::Record> records);
  Files write_file(std::uint32_t partition, shuffle::PartitionReader& reader, int lanes, MakeBatch make_batch);
  Files write_folders(std::uint32_t partition, shuffle::PartitionReader& reader, MakeBatch make_batch);
  void record_finished(std::uint32_t partition, const Files& files);

  RankDestination& destination_;
  const ShuffleInput& input_;
  const ShuffleOptions& options_;
  TableRank& rank_;
  Reporter& reporter_;
  std::vector<bool> kept_;  // by partition, or empty
  table::TableLayout layout_;
  std::vector<shuffle::Volume> volumes_;  // by partition
  std::atomic<std::int64_t> files_ = 0;
  std::atomic<std::int64_t> rows_ = 0;
};

}  // namespace fanfold::jobs
