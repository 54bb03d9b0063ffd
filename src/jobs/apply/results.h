#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "jobs/apply/tally.h"
#include "jobs/common/budget.h"
#include "shuffle/shuffler.h"
#include "table/write/destination.h"

namespace fanfold::jobs {

// Results are records too, and go through a shuffle of their own to the output's parts, where they are sorted by key.
// A group's record has its row count for a head. A row's has no head, and its place in the input for a key.
struct ResultRouting {
  static ResultRouting by_key(std::size_t key_width, std::uint32_t parts);
  // `first_rows` is where in the input each part starts.
  static ResultRouting by_row(std::vector<std::int64_t> first_rows);
  static std::int64_t row_of(shuffle::Record record);

  [[nodiscard]] bool is_by_row() const { return !first_rows.empty(); }
  [[nodiscard]] std::uint32_t part_of(shuffle::Record record) const;

  shuffle::RecordLayout layout;
  std::uint32_t parts;
  std::vector<std::int64_t> first_rows;
};

// Collects a job's results in bounded memory, and saves each partition's for --resume. Any threads may add at once.
class Results {
 public:
  Results(net::Transport& transport, table::Destination& destination, const ResultRouting& routing, std::size_t outputs,
          std::uint32_t input_partitions, const Budget& budget);

  // Takes over what an earlier run finished, and returns which partitions those are, or nothing if none.
  std::vector<bool> keep_finished();

  void add(std::uint32_t input_partition, std::string_view records);
  void finish_partition(std::uint32_t input_partition, const Tally& tally, bool is_final);
  // The results by part, once all partitions are finished. Call it once.
  shuffle::ChunkStore& finish();

  [[nodiscard]] const ResultRouting& routing() const { return routing_; }
  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] const std::vector<shuffle::Volume>& input_partitions() const { return input_partitions_; }

 private:
  void insert(std::string_view records);
  void count(std::uint32_t input_partition, const Tally& tally);

  table::Destination& destination_;
  const ResultRouting& routing_;
  shuffle::Shuffler shuffler_;
  std::atomic<std::int64_t> chunks_ = 0;
  std::mutex mutex_;  // guards what follows
  Tally tally_;
  std::vector<shuffle::Volume> input_partitions_;
};

// One thread's results from one partition, on their way to Results.
class alignas(64) ResultBuffer {
 public:
  ResultBuffer(Results& results, std::uint32_t input_partition, std::size_t outputs)
      : tally(outputs), results_(results), input_partition_(input_partition) {}

  // `outcome` is KeptValues or a Failure.
  template <class Outcome>
  void add_group(std::string_view key, std::int64_t rows, const Outcome& outcome) {
    outcome.write(add_record({reinterpret_cast<const char*>(&rows), sizeof rows}, key, outcome.bytes()));
  }
  template <class Outcome>
  void add_row(std::uint64_t row, const Outcome& outcome) {
    const std::uint64_t key = __builtin_bswap64(row);
    outcome.write(add_record({}, {reinterpret_cast<const char*>(&key), sizeof key}, outcome.bytes()));
  }
  void flush();

  Tally tally;

 private:
  // Returns the place for the tail.
  char* add_record(std::string_view head, std::string_view key, std::size_t tail_bytes);

  Results& results_;
  std::uint32_t input_partition_;
  LargeVector<char> records_;
};

}  // namespace fanfold::jobs
