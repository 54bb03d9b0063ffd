#include "table/scan/input_file.h"

#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/control_scope.h"
#include "base/memory.h"
#include "table/keys/hash.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t kMagicBytes = 8;

// A pipe may stay silent for ever, which must not keep the job from stopping.
void wait_for_bytes(const Descriptor& descriptor) {
  constexpr int kMilliseconds = 100;
  if (job_control().stop == nullptr) return;
  pollfd watched{descriptor.number(), POLLIN, 0};
  for (int ready = 0; ready == 0 || (ready < 0 && errno == EINTR);) {
    throw_if_cancelled();
    ready = poll(&watched, 1, kMilliseconds);
  }
}

// Short only at the end, however a pipe delivers its bytes.
std::string_view read_block(const Descriptor& descriptor, std::span<char> block, const std::string& failure) {
  std::size_t filled = 0;
  while (filled < block.size()) {
    wait_for_bytes(descriptor);
    const ssize_t count = read(descriptor.number(), &block[filled], block.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail<InputError>("{}: {}", failure, std::generic_category().message(errno));
    if (count > 0) filled += count;
  }
  return {block.data(), filled};
}

std::optional<Format> binary_format_of(std::string_view start, std::optional<Format> expected) {
  // A CSV header may start with the same letters, but what follows them in these formats is not text.
  const auto has_magic = [&](std::string_view magic) {
    return start.starts_with(magic) && (start.size() == magic.size() || start[magic.size()] == '\x15' ||
                                        start[magic.size()] == '\0' || (expected && !is_delimited(*expected)));
  };
  if (has_magic("PAR1")) return Format::parquet;
  if (has_magic("ARROW1")) return Format::arrow_file;
  if (start.starts_with("\xff\xff\xff\xff"sv)) return Format::arrow_stream;
  return std::nullopt;
}

std::optional<arrow::Compression::type> compression_of(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return arrow::Compression::GZIP;
  // The second is a frame to be skipped, with which pzstd starts.
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18")) return arrow::Compression::ZSTD;
  return std::nullopt;
}

// Spools a stream, unless it is text with a line that no reader would take, which could otherwise fill the disk first.
Bytes keep_table(const std::string& name, Spool& spool, FunctionRef<std::string_view()> next_block) {
  constexpr std::int64_t kMostBytesOfCharacter = 4;
  const std::int64_t longest_line = kMostBytesOfCharacter * spool.reader_allowance();
  std::optional<bool> is_text;
  std::int64_t in_line = 0;
  return spool.keep(name, [&] {
    const std::string_view block = next_block();
    if (!is_text) is_text = !compression_of(block) && !binary_format_of(block, Format::parquet);
    const bool ends_line = block.find('\n') != std::string_view::npos || block.find('\r') != std::string_view::npos;
    in_line = ends_line ? 0 : in_line + std::ssize(block);
    if (*is_text && in_line > longest_line)
      fail<InputError>("{} has a line of over {}; is it a table?", name, size_text(longest_line));
    return block;
  });
}

InputFile as_stored(const std::string& path, Spool& spool) {
  InputFile file{{.name = path == "-" ? "standard input" : text("`{}`", path)}};
  const std::string failure = file.bytes.failure();
  const Descriptor descriptor(path, failure);
  if (const auto [size, changed_at] = descriptor.state(); path != "-" && size > 0) {
    file.bytes = {file.bytes.name, size, path, changed_at};
    std::error_code ignored;
    file.identity = text("`{}` of {} bytes, changed at {}.{:09}",
                         std::filesystem::absolute(path, ignored).lexically_normal().native(), size,
                         changed_at / 1'000'000'000, changed_at % 1'000'000'000);
  } else {
    std::string room(kBlockBytes / 4, '\0');
    std::uint64_t checksum = 0;
    bool ended = false;  // a terminal would wait for more after its end
    file.bytes = keep_table(file.bytes.name, spool, [&] {
      const std::string_view block = ended ? ""sv : read_block(descriptor, room, failure);
      ended = block.size() < room.size();
      checksum = hash_pair(checksum, hash_key(block.data(), block.size()));
      return block;
    });
    file.identity = text("{} bytes with the checksum {:016x}", file.bytes.size, checksum);
  }
  file.stored_bytes = file.bytes.size;
  return file;
}

std::string first_bytes(const Bytes& bytes) { return ByteReader(bytes).read(0, kMagicBytes)->ToString(); }

Bytes decompress(const Bytes& bytes, arrow::Compression::type compression, Spool& spool) {
  const std::string failure = bytes.failure();
  const auto codec = checked(arrow::util::Codec::Create(compression), failure);
  const auto stream =
      checked(arrow::io::CompressedInputStream::Make(codec.get(), std::make_shared<ByteReader>(bytes)), failure);
  std::shared_ptr<arrow::Buffer> block;
  return keep_table(bytes.name, spool, [&] {
    throw_if_cancelled();
    block = checked<InputError>(stream->Read(kBlockBytes), failure);
    return std::string_view(*block);
  });
}

Format format_of(const Bytes& file, std::optional<Format> expected) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kOtherFormats{{
      {"PK\x03\x04", "a zip archive or an Excel workbook"},
      {"\xd0\xcf\x11\xe0", "an Excel workbook"},
      {"BZh91AY", "compressed with bzip2"},
      {"\xfd\x37zXZ", "compressed with xz"},
      {"\x04\x22\x4d\x18", "compressed with lz4"},
      {"PARE\x15", "an encrypted Parquet file"},
      {"{\"", "JSON"},
  }};
  const std::string start = first_bytes(file);
  if (const std::optional<Format> binary = binary_format_of(start, expected)) return *binary;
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

InputFile InputFile::open(const std::string& path, Spool& spool) {
  InputFile file = as_stored(path, spool);
  if (const auto compression = compression_of(first_bytes(file.bytes)))
    file.bytes = decompress(file.bytes, *compression, spool);
  file.format = format_of(file.bytes, FileKind::of(path).format);
  return file;
}

bool starts_like_binary_table(const std::string& path) {
  const std::string failure = text("cannot read `{}`", path);
  std::array<char, kMagicBytes> start{};
  return binary_format_of(read_block(Descriptor(path, failure), start, failure), std::nullopt).has_value();
}

}  // namespace fanfold::table
