#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>
#include <parquet/column_writer.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include <cstdint>
#include <memory>

#include "table/write/parquet/flat_chunk.h"
#include "table/write/parquet/settings.h"

namespace fanfold::table {

// The frame of a Parquet file: its row groups, page index and footer, from the library's parts. Unlike the library's
// own writer, it takes column chunks that were encoded beforehand. Everything here throws JobError or ParquetException.
class ParquetFile {
 public:
  ParquetFile(ParquetSettings settings, std::shared_ptr<arrow::io::OutputStream> stream);

  [[nodiscard]] const parquet::SchemaDescriptor& leaves() const { return *settings_.leaves; }
  [[nodiscard]] const std::shared_ptr<parquet::WriterProperties>& properties() const { return settings_.properties; }

  // A row group has each leaf in turn, by one of the two means that follow.
  void begin_group();
  void write_next_leaf(const FlatChunk& chunk);
  parquet::ColumnWriter& open_next_leaf();
  // That was written or opened, or -1.
  [[nodiscard]] int last_leaf() const { return group_->current_column(); }
  void end_group(std::int64_t rows);

  void finish(const arrow::Schema& schema);

 private:
  parquet::ColumnChunkMetaDataBuilder& begin_leaf();
  void close_leaf();
  std::unique_ptr<parquet::PageWriter> open_pages(parquet::ColumnChunkMetaDataBuilder& chunk);

  ParquetSettings settings_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
  std::unique_ptr<parquet::FileMetaDataBuilder> footer_;
  std::unique_ptr<parquet::PageIndexBuilder> index_;  // may be null
  parquet::RowGroupMetaDataBuilder* group_ = nullptr;
  std::int64_t groups_ = 0;       // that have ended
  std::int64_t group_bytes_ = 0;  // before compression
  std::shared_ptr<parquet::ColumnWriter> open_leaf_;
};

}  // namespace fanfold::table
