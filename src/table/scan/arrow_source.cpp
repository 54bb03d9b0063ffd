#include <arrow/array/array_base.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include "table/scan/open_source.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

// What the file and stream forms of Arrow IPC have in common.
class ArrowSource : public Source {
 public:
  [[nodiscard]] std::vector<std::string> column_names() const override { return schema_->field_names(); }

 protected:
  explicit ArrowSource(const InputFile& file) : failure_(file.failure()), bytes_(file.contents()) {}

  static arrow::ipc::IpcReadOptions reading(std::vector<int> fields) {
    arrow::ipc::IpcReadOptions options;
    options.use_threads = false;
    options.included_fields = std::move(fields);
    return options;
  }

  [[nodiscard]] std::shared_ptr<arrow::io::BufferReader> open() const {
    return std::make_shared<arrow::io::BufferReader>(bytes_);
  }

  [[nodiscard]] Survey survey_of(std::span<const Column> columns, const PieceList& pieces) const {
    Survey survey{.piece_rows = pieces.rows()};
    for (const Column& column : columns) survey.types.push_back({schema_->field(column.index)->type()});
    return survey;
  }

  // The reader hands over the file's own buffers, and a wrong offset in them would be followed.
  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> validated(
      arrow::Result<std::shared_ptr<arrow::RecordBatch>> read) const {
    auto batch = checked<InputError>(std::move(read), failure_);
    if (batch) check<InputError>(batch->ValidateFull(), failure_);
    return batch;
  }

  std::string failure_;
  std::shared_ptr<arrow::Buffer> bytes_;
  std::shared_ptr<arrow::Schema> schema_;
};

class ArrowFileSource : public ArrowSource {
 public:
  explicit ArrowFileSource(const InputFile& file) : ArrowSource(file) { schema_ = open_reader({})->schema(); }

  // The footer does not hold the batches' lengths, so one column is read for them.
  Survey survey(std::span<const Column> columns) override {
    if (pieces_.rows().empty()) {
      const auto reader = open_reader({columns.front().index});
      for (int batch = 0; batch < reader->num_record_batches(); ++batch) {
        pieces_.add_unit(validated(reader->ReadRecordBatch(batch))->num_rows());
      }
    }
    return survey_of(columns, pieces_);
  }

  void read(std::size_t piece, std::span<const Column> columns, Consume consume) const override {
    const Projection projection(columns);
    const auto reader = open_reader(projection.fields());
    for (const int batch : pieces_.units(piece)) {
      consume(projection.wanted_from(*validated(reader->ReadRecordBatch(batch))));
    }
  }

 private:
  [[nodiscard]] std::shared_ptr<arrow::ipc::RecordBatchFileReader> open_reader(std::vector<int> fields) const {
    return checked<InputError>(arrow::ipc::RecordBatchFileReader::Open(open(), reading(std::move(fields))), failure_);
  }

  PieceList pieces_;
};

// A stream can be decoded only from its start, so the survey keeps its batches. Unless they were compressed, they
// point into the bytes that are held already.
class ArrowStreamSource : public ArrowSource {
 public:
  explicit ArrowStreamSource(const InputFile& file) : ArrowSource(file) { schema_ = open_reader(open(), {})->schema(); }

  Survey survey(std::span<const Column> columns) override {
    const Projection projection(columns);
    const auto stream = open();
    const auto reader = open_reader(stream, projection.fields());
    PieceList pieces;
    for (std::size_t unit = 0; const auto batch = validated(reader->Next()); ++unit) {
      if (unit == batches_.size()) batches_.emplace_back(schema_->num_fields());
      for (int at = 0; at < batch->num_columns(); ++at) batches_[unit][projection.fields()[at]] = batch->column(at);
      pieces.add_unit(batch->num_rows());
    }
    if (const std::int64_t end = checked(stream->Tell()); end != bytes_->size()) {
      fail<InputError>("{}: its Arrow stream ends at byte {} of {}", failure_, end, bytes_->size());
    }
    pieces_ = std::move(pieces);
    return survey_of(columns, pieces_);
  }

  void read(std::size_t piece, std::span<const Column> columns, Consume consume) const override {
    for (const int batch : pieces_.units(piece)) {
      arrow::ArrayVector wanted;
      for (const Column& column : columns) wanted.push_back(batches_[batch][column.index]);
      consume(wanted);
    }
  }

 private:
  [[nodiscard]] std::shared_ptr<arrow::RecordBatchReader> open_reader(
      const std::shared_ptr<arrow::io::BufferReader>& stream, std::vector<int> fields) const {
    return checked<InputError>(arrow::ipc::RecordBatchStreamReader::Open(stream, reading(std::move(fields))), failure_);
  }

  std::vector<arrow::ArrayVector> batches_;  // by batch and field; null where no survey has asked
  PieceList pieces_;
};

}  // namespace

std::unique_ptr<Source> open_arrow_file(const InputFile& file) { return std::make_unique<ArrowFileSource>(file); }

std::unique_ptr<Source> open_arrow_stream(const InputFile& file) { return std::make_unique<ArrowStreamSource>(file); }

}  // namespace fanfold::table
