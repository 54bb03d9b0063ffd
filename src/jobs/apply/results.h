#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "jobs/apply/tally.h"
#include "jobs/common/rank_destination.h"
#include "shuffle/shuffler.h"
#include "table/keys/codec.h"
#include "table/keys/encoding.h"

namespace fanfold::jobs {

// Results are records too, and go through a shuffle of their own to the output's parts, where they are sorted by key.
// A group's record has its row count for a head. A row's has no head, and its place in the input for a key.
// One of --long has its position or time for a head, and its group's key and its position for a key.
struct ResultRouting {
  static ResultRouting by_key(std::size_t key_width, std::uint32_t parts);
  static ResultRouting by_key_and_position(std::size_t key_width, std::uint32_t parts);
  // `first_rows` is where in the input each part starts.
  static ResultRouting by_row(std::vector<std::int64_t> first_rows);
  static std::int64_t row_of(shuffle::Record record) {
    return static_cast<std::int64_t>(table::encoding::get_word(record));
  }

  [[nodiscard]] bool is_by_row() const { return !first_rows.empty(); }
  [[nodiscard]] std::uint32_t part_of_row(std::int64_t row) const;
  [[nodiscard]] std::uint32_t part_of(shuffle::Record record) const;

  shuffle::RecordLayout layout;
  std::uint32_t parts;
  std::vector<std::int64_t> first_rows;
  std::size_t position_bytes = 0;
  // To spare each row a search: the part in which each stretch of 2^stretch_bits rows starts.
  unsigned stretch_bits = 0;
  std::vector<std::uint32_t> first_parts;
};

// What a rank's groups have come to. Any threads may count at once.
class Totals {
 public:
  Totals(std::size_t outputs, std::uint32_t input_partitions) : tally_(outputs), input_partitions_(input_partitions) {}

  void count(std::uint32_t input_partition, const Tally& tally);
  // All ranks call it at once, after their last count(). The tally is then the job's; the volumes stay this rank's.
  void combine(net::Collectives& all);

  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] const std::vector<shuffle::Volume>& input_partitions() const { return input_partitions_; }

 private:
  std::mutex mutex_;  // guards what follows
  Tally tally_;
  std::vector<shuffle::Volume> input_partitions_;
};

// Collects one rank's results in bounded memory, and saves each partition's for --resume. Any threads may add at once.
class Results {
 public:
  Results(net::Transport& transport, RankDestination& destination, const ResultRouting& routing,
          const table::KeyCodec& keys, Totals& totals, const Budget& budget);

  // Takes over what an earlier run finished. Each rank has its share, and returns how many input rows that stands for.
  std::int64_t keep_finished();

  void add(std::uint32_t input_partition, std::string_view records);
  void finish_partition(std::uint32_t input_partition, const Tally& tally, bool is_final);
  // Returns once all ranks have finished their partitions. The store then has the results of this rank's parts.
  shuffle::Traffic finish() { return shuffler_.finish_input(); }
  [[nodiscard]] shuffle::ChunkStore& store() { return shuffler_.store(); }

  [[nodiscard]] const ResultRouting& routing() const { return routing_; }

 private:
  void insert(std::string_view records);

  RankDestination& destination_;
  const ResultRouting& routing_;
  const table::KeyCodec& keys_;
  Totals& totals_;
  std::atomic<std::int64_t> next_label_;
  shuffle::Shuffler shuffler_;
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
  // `bytes` is outcome.bytes(), which is the same for all of a group's rows.
  template <class Outcome>
  void add_row(std::uint64_t row, const Outcome& outcome, std::size_t bytes) {
    const auto size = static_cast<shuffle::RecordLayout::Size>(bytes);
    char* out = table::encoding::put_word(make_room(sizeof row + sizeof size + bytes), row);
    std::memcpy(out, &size, sizeof size);
    outcome.write(out + sizeof size);
  }
  void add_row(std::uint64_t row, const Failure& failure) { add_row(row, failure, failure.bytes()); }
  template <class Outcome>
  void add_long_row(std::string_view key, std::uint64_t position, std::int64_t label, const Outcome& outcome) {
    position = __builtin_bswap64(position);
    long_key_.assign(key).append(reinterpret_cast<const char*>(&position), sizeof position);
    add_group(long_key_, label, outcome);
    ++tally.rows.long_rows;
  }
  // A failed group's one row, in any shape but --per-row.
  void add_failed_group(std::string_view key, std::int64_t rows, std::string_view error);
  void flush();

  Tally tally;
  bool all_fitted = true;  // no group failed for want of memory

 private:
  static constexpr std::size_t kFlushBytes = std::size_t{256} << 10;

  char* make_room(std::size_t bytes) {
    if (records_.size() >= kFlushBytes) flush();
    records_.resize(records_.size() + bytes);
    return records_.data() + records_.size() - bytes;
  }
  // Returns the place for the tail.
  char* add_record(std::string_view head, std::string_view key, std::size_t tail_bytes);

  Results& results_;
  std::uint32_t input_partition_;
  LargeVector<char> records_;
  std::string long_key_;
};

}  // namespace fanfold::jobs
