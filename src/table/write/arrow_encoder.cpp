#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>

#include "table/status.h"
#include "table/write/encoder.h"

namespace fanfold::table {
namespace {

class ArrowEncoder : public Encoder {
 public:
  ArrowEncoder(const SchemaPointer& schema, const OutputFormat& format, const StreamPointer& stream) {
    arrow::ipc::IpcWriteOptions options;
    options.use_threads = false;
    if (format.codec) options.codec = checked(arrow::util::Codec::Create(format.codec->type, format.codec->level));
    writer_ = checked(format.format == Format::arrow_file ? arrow::ipc::MakeFileWriter(stream, schema, options)
                                                          : arrow::ipc::MakeStreamWriter(stream, schema, options),
                      kCannotWrite);
  }

  Step prepare(std::shared_ptr<arrow::RecordBatch> batch, std::optional<std::uint32_t> partition) override {
    std::shared_ptr<const arrow::KeyValueMetadata> label;
    if (partition) label = arrow::key_value_metadata({"fanfold.partition"}, {std::to_string(*partition)});
    return [this, batch = std::move(batch), label] { check(writer_->WriteRecordBatch(*batch, label), kCannotWrite); };
  }

  void finish() override { check(writer_->Close(), kCannotWrite); }

 private:
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<Encoder> arrow_encoder(const SchemaPointer& schema, const OutputFormat& format,
                                       const StreamPointer& stream) {
  return std::make_unique<ArrowEncoder>(schema, format, stream);
}

}  // namespace fanfold::table
