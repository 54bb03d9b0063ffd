#include "table/write/receiver.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "table/status.h"
#include "table/write/encoder.h"

namespace fanfold::table {
namespace {

class ReceiverEncoder : public Encoder {
 public:
  ReceiverEncoder(const TableReceiver& receiver, SchemaPointer schema, std::uint32_t first, std::uint32_t end)
      : receiver_(receiver),
        schema_(std::move(schema)),
        part_(receiver.by_partition ? first : 0),
        end_(receiver.by_partition ? end : 1) {}

  Step prepare(std::shared_ptr<arrow::RecordBatch> batch, std::optional<std::uint32_t> partition) override {
    return [this, batch = std::move(batch), partition] {
      constexpr std::int64_t kStretchBytes = std::int64_t{8} << 20;
      while (receiver_.by_partition && part_ < partition.value_or(0)) deliver();
      if (batch->num_rows() == 0) return;
      batches_.push_back(batch);
      bytes_ += arrow::util::TotalBufferSize(*batch);
      if (!receiver_.by_partition && bytes_ >= kStretchBytes) deliver();
    };
  }

  void finish() override {
    while (part_ < end_ || !batches_.empty()) deliver();
  }

 private:
  void deliver() {
    const auto reader = checked(arrow::RecordBatchReader::Make(std::exchange(batches_, {}), schema_), kCannotWrite);
    bytes_ = 0;
    ArrowArrayStream stream{};
    check(arrow::ExportRecordBatchReader(reader, &stream), kCannotWrite);
    const std::unique_ptr<ArrowArrayStream, decltype(&ArrowArrayStreamRelease)> unless_taken(&stream,
                                                                                             ArrowArrayStreamRelease);
    receiver_.take(part_++, &stream);
  }

  const TableReceiver& receiver_;
  SchemaPointer schema_;
  std::int64_t part_;
  std::int64_t end_;
  arrow::RecordBatchVector batches_;
  std::int64_t bytes_ = 0;
};

}  // namespace

TableWriter writer_for(const TableReceiver& receiver, SchemaPointer schema, std::uint32_t first, std::uint32_t end) {
  return TableWriter(std::make_unique<ReceiverEncoder>(receiver, std::move(schema), first, end));
}

void refuse_file_options(std::string_view output, std::string_view format, std::string_view compression,
                         bool spreadsheet_safe) {
  if (!output.empty()) fail<InputError>("the result goes either to `{}` or to memory, but not to both", output);
  if (spreadsheet_safe) fail<InputError>("--spreadsheet-safe is for an output in CSV or TSV files, but none is named");
  if (format.empty() && compression.empty()) return;
  fail<InputError>("{} is for an output in files, but none is named", format.empty() ? "--compression" : "--format");
}

}  // namespace fanfold::table
