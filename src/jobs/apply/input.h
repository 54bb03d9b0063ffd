#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "base/progress.h"
#include "fanfold/apply.h"
#include "jobs/apply/call.h"
#include "shuffle/shuffler.h"
#include "table/keys/codec.h"
#include "table/scan/dataset.h"

namespace fanfold::jobs {

// The columns of a table that a call needs, and the records that they become. A record's head is its row of each matrix
// in turn, and then a RowTag if the job drops nulls or returns values per row.
class ApplyInput {
 public:
  // Where a record came from, and whether it is kept from the function.
  struct RowTag {
    std::uint64_t row : 63;
    std::uint64_t dropped : 1;
  };

  // Checks the columns and settles their types. Throws InputError.
  ApplyInput(table::Dataset& dataset, const Call& call, const ApplyOptions& options, const table::Warn& warn);

  void read(shuffle::Shuffler& shuffler, int reader_count, Progress& progress);

  [[nodiscard]] const table::Scan& scan() const { return scan_; }
  [[nodiscard]] std::int64_t rows() const { return scan_.rows(); }
  [[nodiscard]] const table::KeyCodec& key_codec() const { return key_codec_; }
  [[nodiscard]] std::size_t value_columns() const { return value_columns_; }
  [[nodiscard]] const shuffle::RecordLayout& layout() const { return layout_; }
  [[nodiscard]] std::uint32_t partitions() const { return partitions_; }

  // The rest need read().
  [[nodiscard]] bool drops_rows() const { return drop_nulls_ && rows_with_nulls_ > 0; }
  [[nodiscard]] std::int64_t rows_with_nulls() const { return rows_with_nulls_; }
  [[nodiscard]] const std::vector<std::string>& columns_with_nulls() const { return columns_with_nulls_; }
  [[nodiscard]] RowTag tag(shuffle::Record record) const {
    RowTag tag{};
    std::memcpy(&tag, record + (value_columns_ * sizeof(double)), sizeof tag);
    return tag;
  }

 private:
  struct Reader;

  void check_types(const Call& call, const table::Warn& warn) const;
  void insert(std::int64_t first_row, const arrow::ArrayVector& columns, Reader& reader, shuffle::Shuffler& shuffler);

  // The scan has the keys, then the order keys, then the values.
  table::Scan scan_;
  table::KeyCodec key_codec_;
  table::KeyCodec order_codec_;
  std::size_t first_value_;
  std::size_t value_columns_;
  bool drop_nulls_;
  bool tagged_;
  shuffle::RecordLayout layout_;
  std::uint32_t partitions_;
  std::int64_t rows_with_nulls_ = 0;
  std::vector<std::string> columns_with_nulls_;
};

}  // namespace fanfold::jobs
