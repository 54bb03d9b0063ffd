#include "table/write/destination.h"

#include <arrow/io/compressed.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>
#include <unistd.h>

#include <filesystem>

#include "base/atomic_file.h"
#include "base/atomic_folder.h"
#include "base/parallel.h"
#include "table/status.h"
#include "table/write/encoder.h"

namespace fanfold::table {
namespace {

constexpr std::string_view kFormatNames = "parquet, arrow, arrows, csv or tsv, the last two also with .gz or .zst";

// An Arrow stream over an AtomicFile. Exceptions must not pass through Arrow, so it keeps a failure to throw later.
class FileStream : public arrow::io::OutputStream {
 public:
  explicit FileStream(AtomicFile& file) : file_(file) {}

  arrow::Status Write(const void* data, std::int64_t size) override {
    constexpr std::size_t kBufferBytes = std::size_t{1} << 16;
    const std::string_view bytes(static_cast<const char*>(data), size);
    position_ += size;
    if (buffer_.size() + bytes.size() <= kBufferBytes) {
      buffer_ += bytes;
      return arrow::Status::OK();
    }
    write_through(buffer_);
    write_through(bytes);
    buffer_.clear();
    return arrow::Status::OK();
  }

  arrow::Status Flush() override {
    write_through(buffer_);
    buffer_.clear();
    return arrow::Status::OK();
  }

  arrow::Status Close() override {
    closed_ = true;
    return Flush();
  }
  [[nodiscard]] bool closed() const override { return closed_; }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }

  void throw_any_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }
  // Writers add their footers as they are destroyed, which would make a failed job's stream look finished.
  void abandon() { abandoned_ = true; }

 private:
  void write_through(std::string_view bytes) {
    try {
      if (!abandoned_ && !failure_) file_.write(bytes);
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
  }

  AtomicFile& file_;
  std::string buffer_;
  std::int64_t position_ = 0;
  std::exception_ptr failure_;
  bool closed_ = false;
  bool abandoned_ = false;
};

std::unique_ptr<Encoder> encoder_for(Format format, const SchemaPointer& schema, const StreamPointer& stream) {
  switch (format) {
    case Format::parquet: return parquet_encoder(schema, stream);
    case Format::arrow_file: return arrow_encoder(schema, stream, true);
    case Format::arrow_stream: return arrow_encoder(schema, stream, false);
    default: return csv_encoder(schema, stream, format == Format::tsv ? '\t' : ',');
  }
}

// Works in waves: while one thread writes the pieces of the last wave, the others prepare those of the next.
void encode_pieces(const LazyTable& table, std::int64_t first, std::int64_t end, Encoder& encoder, FileStream& stream) {
  using Wave = std::vector<std::vector<Encoder::Step>>;
  Wave ready;
  while (first < end || !ready.empty()) {
    Wave next(std::min<std::int64_t>(end - first, std::int64_t{2} * thread_count()));
    parallel_for_in_order(std::ssize(next) + 1, [&](std::int64_t task) {
      AtomicFolder::check_not_interrupted();
      if (task > 0) {
        for (auto& batch : table.make_piece(first + task - 1)) next[task - 1].push_back(encoder.prepare(batch));
        return;
      }
      for (const auto& steps : ready) {
        for (const Encoder::Step& step : steps) step();
      }
      stream.throw_any_failure();
    });
    first += std::ssize(next);
    ready = std::move(next);
  }
}

}  // namespace

Destination::Destination(std::string path, const std::string& format, bool overwrite)
    : path_(path.empty() || path == "-" ? "/dev/stdout" : std::move(path)), overwrite_(overwrite) {
  if (path_.find("://") != std::string::npos) fail<InputError>("cannot write `{}`: only local files can be", path_);
  std::error_code ignored;
  if (path_.ends_with('/') || std::filesystem::is_directory(path_, ignored)) {
    AtomicFolder::check_usable(path_, overwrite_);
  } else {
    if (!overwrite_) AtomicFile::refuse_existing(path_);
    file_ = std::make_unique<AtomicFile>(path_);
    terminal_ = isatty(file_->descriptor()) == 1;
  }
  choose_format(format);
}

Destination::~Destination() = default;

bool Destination::is_stream() const { return file_ && file_->is_stream(); }

void Destination::choose_format(const std::string& asked) {
  part_extension_ = "." + (asked.empty() ? "parquet" : asked);
  const FileKind named = FileKind::of(path_);
  const FileKind kind = asked.empty() && file_ ? named : FileKind::of(part_extension_);
  if (!asked.empty() && !kind.format) fail<InputError>("--format `{}` is none of {}", asked, kFormatNames);
  if (!kind.format && !file_->is_stream()) {
    fail<InputError>(
        "cannot tell a format from the name `{}`: end it with {}; end it with / for a folder; or pass "
        "--format",
        path_, kFormatNames);
  }
  format_ = kind.format.value_or(Format::csv);
  compression_ = kind.compression;
  if (file_ && named.format && (named.format != kind.format || named.compression != kind.compression)) {
    fail<InputError>("--format {} does not match the name `{}`", asked, path_);
  }
  if (compression_ != Compression::none && !is_text()) fail<InputError>("only CSV and TSV can end in .gz or .zst");
  if (terminal_ && (!is_text() || compression_ != Compression::none)) {
    fail<InputError>("{} cannot be shown on a terminal; pass -o, or pipe the output", asked);
  }
  if (format_ == Format::arrow_file && is_stream()) format_ = Format::arrow_stream;
  aligned_ = terminal_ && asked.empty();
}

void Destination::write(const LazyTable& table) {
  if (file_) {
    write_file(*file_, table, 0, table.part_ends.back());
    return;
  }
  AtomicFolder folder(path_, overwrite_);
  parallel_for_in_order(std::ssize(table.part_ends), [&](std::int64_t part) {
    AtomicFile file(folder.part_path(static_cast<int>(part), part_extension_));
    write_file(file, table, part == 0 ? 0 : table.part_ends[part - 1], table.part_ends[part]);
  });
  folder.publish();
}

void Destination::write_file(AtomicFile& file, const LazyTable& table, std::int64_t first_piece,
                             std::int64_t end_piece) const {
  const auto file_stream = std::make_shared<FileStream>(file);
  std::unique_ptr<arrow::util::Codec> codec;
  StreamPointer stream = file_stream;
  if (compression_ != Compression::none) {
    codec = checked(compression_ == Compression::gzip ? arrow::util::Codec::Create(arrow::Compression::GZIP, 4)
                                                      : arrow::util::Codec::Create(arrow::Compression::ZSTD));
    stream = checked(arrow::io::CompressedOutputStream::Make(codec.get(), file_stream));
  }
  const auto encoder = aligned_ ? aligned_encoder(table.schema, stream) : encoder_for(format_, table.schema, stream);
  try {
    encode_pieces(table, first_piece, end_piece, *encoder, *file_stream);
  } catch (...) {
    file_stream->abandon();
    throw;
  }
  encoder->finish();
  check(stream->Close(), "cannot write the output");
  file_stream->throw_any_failure();
  file.publish(overwrite_ ? AtomicFile::Existing::replace : AtomicFile::Existing::refuse);
}

}  // namespace fanfold::table
