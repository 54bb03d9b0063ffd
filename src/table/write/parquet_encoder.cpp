#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include "table/status.h"
#include "table/write/encoder.h"

namespace fanfold::table {
namespace {

class ParquetEncoder : public Encoder {
 public:
  ParquetEncoder(const TableLayout& layout, const std::optional<Codec>& codec, const StreamPointer& stream) {
    parquet::WriterProperties::Builder pages;
    pages.compression(codec ? codec->type : parquet::Compression::SNAPPY);
    // Computed doubles rarely repeat, and finding that out would be most of the cost of writing them.
    pages.disable_dictionary();
    for (const auto& field : layout.schema->fields()) {
      const arrow::Type::type id = field->type()->id();
      if (!arrow::is_floating(id) && !arrow::is_nested(id)) pages.enable_dictionary(field->name());
    }
    parquet::ArrowWriterProperties::Builder columns;
    columns.store_schema()->set_use_threads(false);
    writer_ = checked(parquet::arrow::FileWriter::Open(*layout.schema, arrow::default_memory_pool(), stream,
                                                       pages.build(), columns.build()),
                      kCannotWrite);
  }

  Step prepare(std::shared_ptr<arrow::RecordBatch> batch, std::optional<std::uint32_t> /*partition*/) override {
    return [this, batch = std::move(batch)] { check(writer_->WriteRecordBatch(*batch), kCannotWrite); };
  }
  void finish() override { check(writer_->Close(), kCannotWrite); }

 private:
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

}  // namespace

std::unique_ptr<Encoder> parquet_encoder(const TableLayout& layout, std::int64_t /*rows*/,
                                         const std::optional<Codec>& codec, const StreamPointer& stream) {
  return std::make_unique<ParquetEncoder>(layout, codec, stream);
}

}  // namespace fanfold::table
