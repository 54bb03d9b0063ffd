#pragma once

#include <cstdint>

#include "table/scan/bytes.h"

namespace parquet {
class RowGroupReader;
}

namespace fanfold::table {

// The memory that decoding some columns of a row group takes, by their metadata and page headers.
struct ChunkCost {
  // The most that a batch may take where the longest values come together.
  static constexpr std::int64_t kWorstBatchBytes = std::int64_t{16} << 20;

  // Of the column `leaf`, which is read along with `leaves` in all. Throws ParquetException.
  static ChunkCost of(const ByteReader& file, parquet::RowGroupReader& group, int leaf, std::size_t leaves);

  ChunkCost& operator+=(const ChunkCost& other);
  // How many of a group's `rows` to decode at once.
  [[nodiscard]] std::int64_t batch_rows(std::int64_t rows) const;

  double decoded_bytes = 0;
  double worst_bytes = 0;  // if every value were like the longest
  double held_bytes = 0;   // in pages and dictionaries
};

}  // namespace fanfold::table
