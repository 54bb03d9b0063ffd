#pragma once

#include <arrow/type_fwd.h>
#include <parquet/column_page.h>
#include <parquet/statistics.h>
#include <parquet/type_fwd.h>

#include <optional>
#include <vector>

namespace fanfold::table {

// A row group's values of one flat column, as pages that are ready for the file. The library's own column writer takes
// several times as long, and can only write to the file as it goes, on one thread.
struct FlatChunk {
  // Whether `encode` takes this column.
  static bool can_hold(const arrow::ArrayVector& values, const parquet::ColumnDescriptor& leaf);
  // Uses any idle threads, and lets go of the values as their pages are made. Throws JobError or ParquetException.
  static FlatChunk encode(arrow::ArrayVector values, const parquet::ColumnDescriptor& leaf,
                          const parquet::WriterProperties& properties);

  std::optional<parquet::DictionaryPage> dictionary;  // the only page that is not compressed yet
  std::vector<parquet::DataPageV1> pages;
  parquet::EncodedStatistics statistics;
};

}  // namespace fanfold::table
