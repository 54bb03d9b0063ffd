#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "fanfold/apply.h"
#include "jobs/apply/fill_rules.h"
#include "jobs/apply/row_tag.h"
#include "jobs/apply/side_input.h"
#include "jobs/apply/time_axis.h"
#include "jobs/common/table_rank.h"

namespace fanfold::jobs {

// The columns of the tables that a call needs, and the records that they become. A record's head is a double for each
// column of each matrix in turn, and then a RowTag if the job needs one. Those of --with come first in their groups.
class ApplyInput {
 public:
  // Checks the columns and settles their types. Throws InputError.
  ApplyInput(table::Dataset& dataset, std::span<const SideTable> sides, const Call& call, const ApplyOptions& options,
             const table::Warn& warn);

  [[nodiscard]] ReadingShares share_for_reading(const Budget& budget) const;
  // Inserts the pieces that are this rank's to read. Every rank calls it at once.
  void read(shuffle::Shuffler& shuffler, TableRank& rank, int reader_count);

  [[nodiscard]] std::int64_t rows() const { return scan_.rows(); }
  [[nodiscard]] std::int64_t rows_of_all_tables() const;
  [[nodiscard]] const std::vector<SideInput>& sides() const { return sides_; }
  [[nodiscard]] const table::KeyCodec& key_codec() const { return key_codec_; }
  [[nodiscard]] const std::optional<TimeAxis>& time_axis() const { return time_axis_; }
  [[nodiscard]] const std::vector<FillRule>& fill_rules() const { return fill_rules_; }
  // What a row becomes in the function's arguments.
  [[nodiscard]] std::size_t cells_per_row() const { return cells_per_row_; }
  [[nodiscard]] const shuffle::RecordLayout& layout() const { return layout_; }
  [[nodiscard]] std::uint32_t partitions() const { return partitions_; }

  [[nodiscard]] bool is_tagged() const { return tagged_; }
  [[nodiscard]] RowTag tag(shuffle::Record record) const {
    RowTag tag{};
    std::memcpy(&tag, record + layout_.head_bytes - sizeof tag, sizeof tag);
    return tag;
  }
  [[nodiscard]] bool is_from_side(shuffle::Record record) const { return !sides_.empty() && tag(record).table != 0; }
  // As a shuffle::RecordCheck.
  [[nodiscard]] bool is_whole(shuffle::Record record) const;

  // The rest are for after read(), and count the rows of all ranks.
  [[nodiscard]] bool drops_rows() const { return drop_nulls_ && rows_with_nulls_ > 0; }
  [[nodiscard]] std::int64_t rows_with_nulls() const { return rows_with_nulls_; }
  [[nodiscard]] std::vector<std::string> columns_with_nulls() const;

 private:
  struct Reader;

  [[nodiscard]] std::uint32_t count_partitions() const;
  void find_nulls(const arrow::ArrayVector& columns, Reader& reader) const;
  void insert(std::int64_t first_row, const arrow::ArrayVector& columns, Reader& reader,
              shuffle::Shuffler& shuffler) const;

  ValueColumns values_;
  table::Scan scan_;  // the keys, then the order keys, then the values
  table::KeyCodec key_codec_;
  table::KeyCodec order_codec_;
  std::size_t first_value_;
  bool drop_nulls_;
  bool tagged_;
  shuffle::RecordLayout layout_;
  std::optional<TimeAxis> time_axis_;
  std::vector<FillRule> fill_rules_;
  std::vector<SideInput> sides_;
  std::size_t cells_per_row_ = 0;
  std::uint32_t partitions_ = 0;

  std::int64_t rows_with_nulls_ = 0;
  std::vector<bool> column_has_null_;  // by scanned column
};

}  // namespace fanfold::jobs
