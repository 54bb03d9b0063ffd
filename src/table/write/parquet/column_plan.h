#pragma once

#include <cstdint>

#include "table/write/parquet/leaves.h"

namespace fanfold::table {

// Past this, values are written plain.
inline constexpr std::int64_t kMostDictionaryBytes = std::int64_t{2} << 20;

// How to store one leaf column. These are the encodings that Spark, DuckDB, Polars and pyarrow all read.
struct ColumnPlan {
  enum class Encoding : std::uint8_t { plain, dictionary, delta };

  Encoding encoding = Encoding::plain;
  bool snappy_pays = true;
};

// Judges from a sample of a row group. `integer_bytes` is 4 or 8 if Parquet stores the leaf as integers, and else 0.
ColumnPlan plan_column(const LeafValues& values, int integer_bytes);

}  // namespace fanfold::table
