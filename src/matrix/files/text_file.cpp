#include "matrix/files/text_file.h"

#include <algorithm>
#include <array>

#include "base/room.h"
#include "matrix/files/input_stream.h"
#include "matrix/number_text.h"

namespace fanfold::files {
namespace {

using namespace std::string_view_literals;

std::string read_bytes(const std::string& path) {
  InputStream file(path);
  std::string bytes;
  require_room(file.size().value_or(0));
  bytes.reserve(file.size().value_or(0));
  std::array<char, 1 << 16> buffer;
  while (const std::size_t count = file.read(buffer)) {
    if (bytes.size() + count > bytes.capacity()) require_room(bytes.size() + count);
    bytes.append(buffer.data(), count);
    // It will be refused as not text, so stop here: /dev/zero has no end.
    if (std::string_view(buffer.data(), count).find('\0') != std::string_view::npos) break;
  }
  return bytes;
}

void require_text(const TextFile& file, std::uint64_t offset) {
  static constexpr std::array kSignatures{
      std::pair{"\xFF\xFE"sv, "UTF-16 text; save it as UTF-8"},
      std::pair{"\xFE\xFF"sv, "UTF-16 text; save it as UTF-8"},
      std::pair{"\x1F\x8B"sv, "compressed with gzip; unpack it first"},
      std::pair{"\x28\xB5\x2F\xFD"sv, "compressed with zstd; unpack it first"},
      std::pair{"PK\x03\x04"sv, "a zip archive or a workbook; save its table as CSV"},
      std::pair{"SEQ\x06"sv, "in SystemDS's binary format, which is not supported; write it as csv, text or mm"},
      std::pair{"\x93NUMPY"sv, R"(a .npy file; pass format="npy")"},
      std::pair{"PAR1\x15"sv, R"(a Parquet file; pass format="parquet")"},
  };
  for (const auto& [signature, what] : kSignatures) {
    if (offset == 0 && file.content.starts_with(signature)) fail<InputError>("`{}` is {}", file.path, what);
  }
  if (const std::size_t at = file.content.find('\0'); at != std::string::npos) {
    fail<InputError>("`{}` is not UTF-8 text: byte {} is zero", file.path, offset + at + 1);
  }
}

TextFile checked(TextFile file, std::uint64_t offset) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  require_text(file, offset);
  if (file.starts_file && file.content.starts_with(kByteOrderMark)) file.content.erase(0, kByteOrderMark.size());
  if (file.starts_file && file.content.find('\n') == std::string::npos) std::ranges::replace(file.content, '\r', '\n');
  return file;
}

}  // namespace

TextFile read_text_file(const std::string& path) { return checked({path, read_bytes(path)}, 0); }

TextFile read_text_slice(const std::string& path, std::uint64_t begin, std::uint64_t end) {
  InputStream file(path);
  file.seek(begin);
  require_room(end - begin);
  std::string bytes(end - begin, '\0');
  if (file.read(bytes) < bytes.size()) fail<InputError>("`{}` became shorter while it was read", path);
  return checked(
      {.path = path, .content = std::move(bytes), .starts_file = begin == 0, .ends_file = end == file.size()}, begin);
}

bool Lines::next() {
  if (rest_.empty()) return false;
  line_ = rest_.substr(0, rest_.find('\n'));
  rest_.remove_prefix(std::min(rest_.size(), line_.size() + 1));
  while (line_.ends_with('\r')) line_.remove_suffix(1);
  ++number_;
  return true;
}

bool Lines::next_filled() {
  while (next()) {
    if (!trimmed(line_).empty()) return true;
  }
  return false;
}

void Lines::drop_final_blanks() {
  const std::size_t last = rest_.find_last_not_of(" \t\r\n");
  rest_ = rest_.substr(0, last == std::string_view::npos ? 0 : rest_.find('\n', last));
}

Lines Lines::take_chunk(std::size_t bytes) {
  Lines chunk = *this;
  const std::size_t last_break = rest_.find('\n', bytes);
  if (last_break != std::string_view::npos) chunk.rest_ = rest_.substr(0, last_break + 1);
  rest_.remove_prefix(chunk.rest_.size());
  number_ += std::ranges::count(chunk.rest_, '\n');
  return chunk;
}

}  // namespace fanfold::files
