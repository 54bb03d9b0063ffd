#include "table/write/table_writer.h"

#include <arrow/io/compressed.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>

#include "base/control_scope.h"
#include "fanfold/trace.h"
#include "table/status.h"
#include "table/write/checksum.h"
#include "table/write/encoder.h"

namespace fanfold::table {
namespace {

const trace::Name kEncode("encode");
const trace::Name kWrite("write", 0, "bytes");

// An Arrow stream over a sink. Exceptions must not pass through Arrow, so it keeps a failure to throw later.
class SinkStream : public arrow::io::OutputStream {
 public:
  // An Arrow IPC stream that breaks off between two messages reads as finished, so it `keeps_last_byte` until the end.
  SinkStream(ByteSink& sink, bool keeps_last_byte) : sink_(&sink), bytes_kept_(keeps_last_byte ? 1 : 0) {}

  arrow::Status Write(const void* data, std::int64_t size) override {
    constexpr std::size_t kBufferBytes = std::size_t{1} << 16;
    const std::string_view bytes(static_cast<const char*>(data), size);
    position_ += size;
    if (bytes.size() <= kBufferBytes) {
      buffer_ += bytes;
      if (buffer_.size() > kBufferBytes) write_buffer(bytes_kept_);
    } else {
      write_buffer(0);
      write_through(bytes.substr(0, bytes.size() - bytes_kept_));
      buffer_ = bytes.substr(bytes.size() - bytes_kept_);
    }
    return arrow::Status::OK();
  }

  arrow::Status Close() override {
    closed_ = true;
    write_buffer(0);
    return arrow::Status::OK();
  }
  [[nodiscard]] bool closed() const override { return closed_; }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }

  [[nodiscard]] std::uint64_t size() const { return position_; }
  // The bytes written since the last call.
  std::int64_t take_news() { return position_ - std::exchange(reported_, position_); }
  [[nodiscard]] std::uint64_t checksum() const { return checksum_.value(); }
  void throw_any_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }
  void abandon() { sink_ = nullptr; }

 private:
  void write_buffer(std::size_t kept) {
    write_through(std::string_view(buffer_).substr(0, buffer_.size() - kept));
    buffer_.erase(0, buffer_.size() - kept);
  }

  void write_through(std::string_view bytes) {
    if (sink_ == nullptr || failure_) return;
    checksum_.add(bytes);
    try {
      sink_->write(bytes);
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
  }

  ByteSink* sink_;
  std::size_t bytes_kept_;
  std::string buffer_;
  Checksum checksum_;
  std::int64_t position_ = 0;
  std::int64_t reported_ = 0;
  std::exception_ptr failure_;
  bool closed_ = false;
};

std::unique_ptr<Encoder> encoder_for(const OutputFormat& format, const TableLayout& layout, std::int64_t rows,
                                     const StreamPointer& stream) {
  if (format.aligned) return aligned_encoder(layout.schema, stream);
  if (format.format == Format::parquet) return parquet_encoder(layout, rows, format.codec, stream);
  if (!is_delimited(format.format)) return arrow_encoder(layout.schema, format, stream);
  return csv_encoder(layout.schema, stream, format.format == Format::tsv ? '\t' : ',', format.guard);
}

}  // namespace

struct TableWriter::State {
  // Writers add their footers as they are destroyed, which would make a failed job's stream look finished.
  ~State() {
    if (file) file->abandon();
  }

  std::string name;
  std::unique_ptr<ByteSink> sink;
  std::shared_ptr<SinkStream> file;
  std::unique_ptr<arrow::util::Codec> text_codec;
  StreamPointer stream;  // `file`, or a compressor in front of it
  std::unique_ptr<Encoder> encoder;
};

TableWriter::TableWriter(std::string name, std::unique_ptr<ByteSink> sink, const OutputFormat& format,
                         const TableLayout& layout, std::int64_t rows)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.name = std::move(name);
  state.sink = std::move(sink);
  state.stream = state.file = std::make_shared<SinkStream>(*state.sink, format.format == Format::arrow_stream);
  if (is_delimited(format.format) && format.codec) {
    state.text_codec = checked(arrow::util::Codec::Create(format.codec->type, format.codec->level), kCannotWrite);
    state.stream = checked(arrow::io::CompressedOutputStream::Make(state.text_codec.get(), state.file), kCannotWrite);
  }
  state.encoder = encoder_for(format, layout, rows, state.stream);
}

TableWriter::TableWriter(std::unique_ptr<Encoder> encoder) : state_(std::make_unique<State>()) {
  state_->encoder = std::move(encoder);
}

TableWriter::TableWriter(TableWriter&& other) noexcept = default;
TableWriter& TableWriter::operator=(TableWriter&& other) noexcept = default;
TableWriter::~TableWriter() = default;

TableWriter::Step TableWriter::prepare(std::shared_ptr<arrow::RecordBatch> batch,
                                       std::optional<std::uint32_t> partition) {
  throw_if_cancelled();
  const trace::Scope preparing(kEncode);
  Step step = state_->encoder->prepare(std::move(batch), partition);
  if (!state_->file) return step;
  return [&file = *state_->file, step = std::move(step)] {
    trace::Scope writing(kWrite);
    step();
    writing.close_with(file.take_news());
    file.throw_any_failure();
  };
}

WrittenFile TableWriter::finish() {
  const std::unique_ptr<State> state = std::move(state_);
  trace::Scope writing(kWrite);
  state->encoder->finish();
  if (!state->file) return {};
  check(state->stream->Close(), kCannotWrite);
  state->file->throw_any_failure();
  state->sink->finish(state->file->size());
  writing.close_with(state->file->take_news());
  return {std::move(state->name), state->file->size(), state->file->checksum()};
}

}  // namespace fanfold::table
