#pragma once

#include <cstdint>
#include <vector>

#include "fanfold/shuffle.h"
#include "jobs/common/table_rank.h"
#include "shuffle/shuffler.h"
#include "table/keys/codec.h"
#include "table/keys/placement.h"
#include "table/rows/row_codec.h"
#include "table/scan/dataset.h"
#include "table/write/table_writer.h"

namespace fanfold::jobs {

// The table that a shuffle reads, and the records that its rows become. A record's payload is the output's columns. It
// has an order key if the output is sorted, and a key only for --hive, whose folders take the place of the key columns.
class ShuffleInput {
 public:
  // Checks the columns and settles their types. Throws InputError.
  ShuffleInput(table::Dataset& dataset, const ShuffleOptions& options, const table::Warn& warn);

  [[nodiscard]] const table::Scan& scan() const { return scan_; }
  [[nodiscard]] const table::Placement& placement() const { return placement_; }
  [[nodiscard]] const table::KeyCodec& key_codec() const { return key_codec_; }
  [[nodiscard]] const shuffle::RecordLayout& layout() const { return layout_; }
  // Of the output's files, for a rank with this much memory.
  [[nodiscard]] table::TableLayout table_layout(std::size_t memory) const;
  // What the options came to.
  [[nodiscard]] JobFacts facts() const;

  [[nodiscard]] arrow::ArrayVector columns_of(std::span<const shuffle::Record> records) const;

  // As a shuffle::RecordCheck.
  [[nodiscard]] bool is_whole(shuffle::Record record) const;

  // Inserts the pieces that are this rank's to read.
  void read(shuffle::Shuffler& shuffler, TableRank& rank, int readers) const;

 private:
  // The columns of each use, as positions among those that are scanned.
  struct Uses {
    std::vector<table::ColumnRequest> scanned;
    std::vector<std::size_t> keys;
    std::vector<std::size_t> order;
    std::vector<bool> descending;
    std::vector<std::size_t> payload;
    bool keeps_all = false;
  };
  struct Reader;

  static Uses find_uses(const table::Dataset& dataset, const ShuffleOptions& options);
  [[nodiscard]] std::vector<std::size_t> columns_to_pack() const;
  void insert(std::int64_t first_row, const arrow::ArrayVector& columns, Reader& reader,
              shuffle::Shuffler& shuffler) const;

  const ShuffleOptions& options_;
  Uses uses_;
  table::Scan scan_;
  table::Placement placement_;
  table::KeyCodec key_codec_;  // of no columns, unless encoded keys are needed
  table::KeyCodec order_codec_;
  std::vector<std::size_t> packed_;  // the payload's columns, less those that the order key gives back exactly
  table::RowCodec row_codec_;
  shuffle::RecordLayout layout_;
};

}  // namespace fanfold::jobs
