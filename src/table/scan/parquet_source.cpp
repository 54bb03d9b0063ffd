#include <arrow/array/array_base.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include "table/scan/open_source.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) add_leaves(child, leaves);
}

class ParquetSource : public Source {
 public:
  explicit ParquetSource(InputFile file) : file_(std::move(file)), failure_(file_.failure()) {
    naming_the_file([&] {
      const auto reader = open_reader();
      metadata_ = reader->parquet_reader()->metadata();
      check<InputError>(reader->GetSchema(&schema_), failure_);
      for (int group = 0; group < metadata_->num_row_groups(); ++group) {
        const std::int64_t rows = metadata_->RowGroup(group)->num_rows();
        if (rows < 0 || rows > kMostRowsInGroup) fail<InputError>("{}: a row group claims {} rows", failure_, rows);
        pieces_.add_unit(rows);
      }
    });
  }

  [[nodiscard]] std::vector<std::string> column_names() const override { return schema_->field_names(); }

  Survey survey(std::span<const Column> columns) override {
    Survey survey{.piece_rows = pieces_.rows()};
    for (const Column& column : columns) survey.types.push_back({schema_->field(column.index)->type()});
    return survey;
  }

  void read(std::size_t piece, std::span<const Column> columns, Consume consume) const override {
    naming_the_file([&] {
      const auto reader = open_reader();
      const Projection projection(columns);
      std::vector<int> leaves;
      for (const int field : projection.fields()) add_leaves(reader->manifest().schema_fields[field], leaves);
      const auto batches = checked<InputError>(reader->GetRecordBatchReader(pieces_.units(piece), leaves), failure_);
      while (const auto batch = checked<InputError>(batches->Next(), failure_)) {
        consume(projection.wanted_from(*batch));
      }
    });
  }

 private:
  static constexpr std::int64_t kMostRowsInGroup = std::int64_t{1} << 40;

  void naming_the_file(FunctionRef<void()> work) const {
    try {
      work();
    } catch (const parquet::ParquetException& error) {
      fail<InputError>("{}: {}", failure_, error.what());
    }
  }

  [[nodiscard]] std::unique_ptr<parquet::arrow::FileReader> open_reader() const {
    parquet::ReaderProperties pages;
    pages.set_page_checksum_verification(true);
    // A page at a time, through a buffer that stays in cache, rather than a whole column chunk.
    pages.enable_buffered_stream();
    parquet::ArrowReaderProperties batches(/*use_threads=*/false);
    batches.set_pre_buffer(false);
    batches.set_batch_size(kBatchRows);
    return checked<InputError>(
        parquet::arrow::FileReader::Make(arrow::default_memory_pool(),
                                         parquet::ParquetFileReader::Open(file_.open(), pages, metadata_), batches),
        failure_);
  }

  InputFile file_;
  std::string failure_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::shared_ptr<arrow::Schema> schema_;
  PieceList pieces_;
};

}  // namespace

std::unique_ptr<Source> open_parquet(InputFile file) { return std::make_unique<ParquetSource>(std::move(file)); }

}  // namespace fanfold::table
