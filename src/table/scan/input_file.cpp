#include "table/scan/input_file.h"

#include <arrow/buffer.h>
#include <arrow/buffer_builder.h>
#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/function_ref.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

using namespace std::string_view_literals;

[[noreturn]] void cannot_read(const InputFile& file) {
  fail<InputError>("{}: {}", file.failure(), std::generic_category().message(errno));
}

class Descriptor {
 public:
  Descriptor(const std::string& path, const InputFile& file)
      : number_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (number_ < 0) cannot_read(file);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  [[nodiscard]] int number() const { return number_; }
  // Negative for anything but a regular file.
  [[nodiscard]] std::int64_t size() const {
    struct stat status{};
    return fstat(number_, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
  }

 private:
  int number_;
};

class Mapping : public arrow::Buffer {
 public:
  Mapping(void* start, std::int64_t size) : Buffer(static_cast<const std::uint8_t*>(start), size), start_(start) {}
  ~Mapping() override { munmap(start_, size_); }

 private:
  void* start_;
};

// `read_some` returns 0 at the end.
std::shared_ptr<arrow::Buffer> read_to_end(const InputFile& file,
                                           FunctionRef<std::int64_t(void* into, std::int64_t most)> read_some) {
  constexpr std::int64_t kLeastRoom = std::int64_t{1} << 16;
  arrow::BufferBuilder bytes;
  while (true) {
    check(bytes.Reserve(kLeastRoom), file.failure());
    const std::int64_t count = read_some(bytes.mutable_data() + bytes.length(), bytes.capacity() - bytes.length());
    if (count == 0) return checked(bytes.Finish(), file.failure());
    bytes.UnsafeAdvance(count);
  }
}

std::shared_ptr<arrow::Buffer> read_to_end(const InputFile& file, const Descriptor& descriptor) {
  return read_to_end(file, [&](void* into, std::int64_t most) {
    while (true) {
      const ssize_t count = read(descriptor.number(), into, most);
      if (count >= 0) return count;
      if (errno != EINTR) cannot_read(file);
    }
  });
}

std::shared_ptr<arrow::Buffer> decompress(const InputFile& file, arrow::Compression::type compression) {
  const auto codec = checked(arrow::util::Codec::Create(compression), file.failure());
  const auto stream = checked(arrow::io::CompressedInputStream::Make(codec.get(), file.open()), file.failure());
  return read_to_end(file, [&](void* into, std::int64_t most) {
    return checked<InputError>(stream->Read(most, into), file.failure());
  });
}

Format format_of(const InputFile& file, std::string_view start, std::optional<Format> expected) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kOtherFormats{{
      {"PK\x03\x04", "a zip archive or an Excel workbook"},
      {"\xd0\xcf\x11\xe0", "an Excel workbook"},
      {"BZh91AY", "compressed with bzip2"},
      {"\xfd\x37zXZ", "compressed with xz"},
      {"\x04\x22\x4d\x18", "compressed with lz4"},
      {"PARE\x15", "an encrypted Parquet file"},
      {"{\"", "JSON"},
  }};
  // A CSV header may start with the same letters, but what follows them in these formats is not text.
  const auto has_magic = [&](std::string_view magic) {
    return start.starts_with(magic) && (start.size() == magic.size() || start[magic.size()] == '\x15' ||
                                        start[magic.size()] == '\0' || (expected && !is_delimited(*expected)));
  };
  if (has_magic("PAR1")) return Format::parquet;
  if (has_magic("ARROW1")) return Format::arrow_file;
  if (start.starts_with("\xff\xff\xff\xff"sv)) return Format::arrow_stream;
  for (const auto& [magic, description] : kOtherFormats) {
    if (!start.starts_with(magic)) continue;
    fail<InputError>("{}: it is {}; fanfold reads Parquet, Arrow IPC, and CSV that is plain, gzip or zstd",
                     file.failure(), description);
  }
  if (expected && !is_delimited(*expected)) {
    fail<InputError>("{}: it {} {} file", file.failure(),
                     start.empty() ? "is empty, and so not" : "does not start like",
                     *expected == Format::parquet ? "a Parquet" : "an Arrow IPC");
  }
  return expected.value_or(Format::csv);
}

}  // namespace

InputFile::InputFile(std::string path, std::optional<Format> expected)
    : path_(std::move(path)), name_(path_ == "-" ? "standard input" : text("`{}`", path_)) {
  if (const Descriptor descriptor(path_, *this); path_ == "-" || descriptor.size() <= 0) {
    held_ = read_to_end(*this, descriptor);
    stored_bytes_ = held_->size();
    identity_ = text("{} bytes, checksum {:x}", stored_bytes_, std::hash<std::string_view>{}(std::string_view(*held_)));
  } else {
    stored_bytes_ = descriptor.size();
    identity_ = text("`{}`, {} bytes, changed at {}", std::filesystem::absolute(path_).native(), stored_bytes_,
                     std::filesystem::last_write_time(path_).time_since_epoch().count());
  }
  const std::string start = first_bytes();
  if (start.starts_with("\x1f\x8b")) held_ = decompress(*this, arrow::Compression::GZIP);
  if (start.starts_with("\x28\xb5\x2f\xfd")) held_ = decompress(*this, arrow::Compression::ZSTD);
  format_ = format_of(*this, held_ ? first_bytes() : start, expected);
}

std::string InputFile::first_bytes() const { return checked<InputError>(open()->Read(8), failure())->ToString(); }

std::shared_ptr<arrow::io::RandomAccessFile> InputFile::open() const {
  if (held_) return std::make_shared<arrow::io::BufferReader>(held_);
  return checked<InputError>(arrow::io::ReadableFile::Open(path_), failure());
}

std::shared_ptr<arrow::Buffer> InputFile::contents() const {
  // Mappings are limited in number, and a small file is quicker to read.
  constexpr std::int64_t kSmallestMapping = std::int64_t{1} << 20;
  if (held_) return held_;
  const Descriptor descriptor(path_, *this);
  const std::int64_t size = descriptor.size();
  void* start =
      size < kSmallestMapping ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor.number(), 0);
  if (start == MAP_FAILED) return read_to_end(*this, descriptor);
  return std::make_shared<Mapping>(start, size);
}

}  // namespace fanfold::table
