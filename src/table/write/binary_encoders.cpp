#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include "table/status.h"
#include "table/write/encoder.h"

namespace fanfold::table {
namespace {

constexpr std::string_view kFailure = "cannot write the output";

// Arrow's Parquet and IPC writers have the same methods, but no common base.
template <class WriterPointer>
class LibraryEncoder : public Encoder {
 public:
  explicit LibraryEncoder(arrow::Result<WriterPointer> writer) : writer_(checked(std::move(writer), kFailure)) {}

  Step prepare(std::shared_ptr<arrow::RecordBatch> batch) override {
    return [this, batch = std::move(batch)] { check(writer_->WriteRecordBatch(*batch), kFailure); };
  }
  void finish() override { check(writer_->Close(), kFailure); }

 private:
  WriterPointer writer_;
};

template <class WriterPointer>
std::unique_ptr<Encoder> encoder_over(arrow::Result<WriterPointer> writer) {
  return std::make_unique<LibraryEncoder<WriterPointer>>(std::move(writer));
}

}  // namespace

std::unique_ptr<Encoder> parquet_encoder(const SchemaPointer& schema, const StreamPointer& stream) {
  parquet::WriterProperties::Builder pages;
  pages.compression(parquet::Compression::SNAPPY);
  // Computed doubles rarely repeat, and finding that out would be most of the cost of writing them.
  pages.disable_dictionary();
  for (const auto& field : schema->fields()) {
    const arrow::Type::type id = field->type()->id();
    if (!arrow::is_floating(id) && !arrow::is_nested(id)) pages.enable_dictionary(field->name());
  }
  parquet::ArrowWriterProperties::Builder columns;
  columns.store_schema()->set_use_threads(false);
  return encoder_over(
      parquet::arrow::FileWriter::Open(*schema, arrow::default_memory_pool(), stream, pages.build(), columns.build()));
}

std::unique_ptr<Encoder> arrow_encoder(const SchemaPointer& schema, const StreamPointer& stream, bool with_footer) {
  arrow::ipc::IpcWriteOptions options;
  options.use_threads = false;
  return encoder_over(with_footer ? arrow::ipc::MakeFileWriter(stream, schema, options)
                                  : arrow::ipc::MakeStreamWriter(stream, schema, options));
}

}  // namespace fanfold::table
