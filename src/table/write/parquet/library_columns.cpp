#include "table/write/parquet/library_columns.h"

#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>

#include "table/status.h"
#include "table/write/encoder.h"
#include "table/write/parquet/file.h"

namespace fanfold::table {
namespace {

// Stands for whichever row group the file is at. The library asks it only for columns.
class CurrentGroup : public parquet::RowGroupWriter::Contents {
 public:
  explicit CurrentGroup(ParquetFile& file) : file_(file) {}

  parquet::ColumnWriter* NextColumn() override { return &file_.open_next_leaf(); }
  [[nodiscard]] int current_column() const override { return file_.last_leaf(); }
  [[nodiscard]] int num_columns() const override { return file_.leaves().num_columns(); }
  [[nodiscard]] bool buffered() const override { return false; }
  void Close() override {}

  parquet::ColumnWriter* column(int /*leaf*/) override { bug("Parquet's columns are written out of order"); }
  [[nodiscard]] std::int64_t num_rows() const override { return 0; }
  [[nodiscard]] std::int64_t total_bytes_written() const override { return 0; }
  [[nodiscard]] std::int64_t total_compressed_bytes() const override { return 0; }
  [[nodiscard]] std::int64_t total_compressed_bytes_written() const override { return 0; }
  [[nodiscard]] parquet::RowGroupWriter::BufferedStats EstimatedBufferedStats() const override { return {}; }

 private:
  ParquetFile& file_;
};

class BorrowedFile : public parquet::ParquetFileWriter::Contents {
 public:
  explicit BorrowedFile(ParquetFile& file)
      : Contents(std::static_pointer_cast<parquet::schema::GroupNode>(file.leaves().schema_root()), nullptr),
        properties_(file.properties()),
        group_(std::make_unique<CurrentGroup>(file)) {}

  parquet::RowGroupWriter* AppendRowGroup() override { return &group_; }
  [[nodiscard]] const std::shared_ptr<parquet::WriterProperties>& properties() const override { return properties_; }
  [[nodiscard]] int num_columns() const override { return schema()->num_columns(); }
  void Close() override {}

  parquet::RowGroupWriter* AppendBufferedRowGroup() override { bug("a Parquet row group is buffered"); }
  void AddKeyValueMetadata(const std::shared_ptr<const arrow::KeyValueMetadata>& /*metadata*/) override {}
  [[nodiscard]] std::int64_t num_rows() const override { return 0; }
  [[nodiscard]] int num_row_groups() const override { return 0; }

 private:
  std::shared_ptr<parquet::WriterProperties> properties_;
  parquet::RowGroupWriter group_;
};

}  // namespace

std::unique_ptr<parquet::arrow::FileWriter> writer_into(ParquetFile& file,
                                                        const std::shared_ptr<arrow::Schema>& schema) {
  auto borrowed = std::make_unique<parquet::ParquetFileWriter>();
  borrowed->Open(std::make_unique<BorrowedFile>(file));
  std::unique_ptr<parquet::arrow::FileWriter> writer;
  check(parquet::arrow::FileWriter::Make(arrow::default_memory_pool(), std::move(borrowed), schema,
                                         parquet::default_arrow_writer_properties(), &writer),
        kCannotWrite);
  check(writer->NewRowGroup(), kCannotWrite);
  return writer;
}

}  // namespace fanfold::table
