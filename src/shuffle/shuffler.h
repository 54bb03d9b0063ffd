#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "net/channels.h"
#include "shuffle/chunk_store.h"
#include "shuffle/device/batch.h"
#include "shuffle/exchange.h"
#include "shuffle/partitioner.h"

namespace fanfold::shuffle {

struct ShufflePlan {
  RecordLayout layout;
  RecordCheck is_whole;  // for what comes from other ranks
  std::uint32_t partitions = 1;
  std::vector<bool> unwanted;  // by partition, or empty: those whose rows are dropped
  bool all_to_first_rank = false;

  std::size_t memory = 0;  // for this rank's chunks, and those on their way to it
  std::string spill_folder;
  int ranks_in_process = 1;  // which share its descriptors
  net::Channel channel = net::channels::kRows;
  Device* device = nullptr;  // which serves one shuffle at a time
};

// One rank's part in a shuffle: batches are inserted, and after finish_input() the store holds all rows of this rank's
// range of the partitions. Every rank has the same plan. Create and use it within one run_with_threads.
class Shuffler {
 public:
  Shuffler(net::Transport& transport, ShufflePlan plan);

  [[nodiscard]] const ShufflePlan& plan() const { return plan_; }

  // Any threads may insert at once, in any order. No two labels overlap, on any rank. `chosen` holds each row's
  // partition, and may be changed. Inserting waits while memory is short.
  void insert(Label label, std::span<std::uint32_t> chosen, const Columns& columns);
  void insert(Label label, std::span<std::uint32_t> chosen, std::span<const Record> records);
  // For a plan with a device, which chooses the partitions too. The label must span as many rows as the batch has.
  void insert(Label label, const device::Batch& batch);
  // Waits until all ranks have called it.
  Traffic finish_input();

  [[nodiscard]] ChunkStore& store() { return store_; }

 private:
  struct alignas(64) Inserter {
    std::optional<Partitioner> partitioner;
    LargeVector<char> leaving;  // the chunks of other ranks, and then the rows that are dropped
  };

  [[nodiscard]] PartitionRange range_of(net::Rank rank) const;
  template <class Rows>
  void deal(Label label, std::span<std::uint32_t> chosen, const Rows& rows);
  void insert_rows(Label label, const device::Batch& batch, std::size_t first);
  bool deal_on_device(Label label, const device::Batch& batch, std::size_t first);
  void make_room_on_device();

  net::Transport& transport_;
  ShufflePlan plan_;
  ChunkStore store_;
  std::vector<Inserter> inserters_;     // by thread
  std::unique_ptr<Exchange> exchange_;  // a lone rank has none
};

}  // namespace fanfold::shuffle
