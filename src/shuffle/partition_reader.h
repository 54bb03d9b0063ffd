#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shuffle/copied_records.h"
#include "shuffle/extent_reader.h"
#include "shuffle/hot_key.h"
#include "shuffle/key_sorter.h"
#include "shuffle/offload/sorter.h"
#include "shuffle/run_merger.h"

namespace fanfold::shuffle {

// Gives out one partition after another in bounded memory, in input order or sorted with ties in input order. A
// partition that is too large to sort at once is sorted into runs on disk, which are merged. One thread uses it at a
// time.
class PartitionReader {
 public:
  PartitionReader(RecordLayout layout, std::optional<SortKey::Field> sort_by, std::size_t memory,
                  std::string spill_folder, Device* sorts_on = nullptr);

  // The memory with which a partition needs no runs on disk, if `spilled_bytes` of it must be read back.
  static std::size_t memory_for(std::uint64_t rows, std::uint64_t spilled_bytes, bool sorted);

  // Does the sorting.
  void open(std::vector<Extent> extents);
  // The next records, of which there are some until the end. They are valid until all have been skipped.
  std::span<const Record> peek() {
    if (ready_.empty()) ready_ = read_more();
    return ready_;
  }
  void skip(std::size_t records) { ready_ = ready_.subspan(records); }

  [[nodiscard]] const RecordLayout& layout() const { return layout_; }
  // Over all partitions so far.
  [[nodiscard]] Volume spilled() const { return spilled_; }
  [[nodiscard]] std::int64_t runs_merged() const { return runs_merged_; }

 private:
  void take_out_hot_key(std::vector<Extent>& extents);
  std::span<const Record> read_more();
  std::span<const Record> read_sorted();
  std::span<const Record> sort_window();
  void merge_runs(std::span<const Record> first_window);
  void add_to_run(std::span<const Record> records, SpillFile& file, Extent& run);

  RecordLayout layout_;
  std::optional<SortKey> sort_key_;
  std::size_t memory_;
  std::string spill_folder_;

  ExtentReader extents_;
  KeySorter sorter_;
  std::optional<DeviceSorter> on_device_;  // in place of those two
  std::vector<Record> unsorted_;
  CopiedRecords run_buffer_;
  std::unique_ptr<SpillFile> run_file_;
  std::optional<RunMerger> merger_;
  std::optional<HotKey> hot_key_;
  std::span<const Record> sorted_;  // what has not been given out of the one window, or of the merger's last records
  std::span<const Record> ready_;

  Volume spilled_;
  std::int64_t runs_merged_ = 0;
};

}  // namespace fanfold::shuffle
