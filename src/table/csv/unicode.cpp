#include "table/csv/unicode.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "table/csv/records.h"
#include "table/keys/hash.h"

namespace fanfold::table::csv {
namespace {

using namespace std::string_view_literals;

void append_utf8(char32_t code, std::string& out) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const unsigned following = code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3);
  out += static_cast<char>((0xff80U >> following) | (code >> (6 * following)));
  for (unsigned left = following; left-- > 0;) out += static_cast<char>(0x80U | ((code >> (6 * left)) & 0x3fU));
}

std::optional<std::string> from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit_at = [&](std::size_t at) -> char32_t {
    const unsigned first = static_cast<unsigned char>(bytes[at]);
    const unsigned second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? (first << 8U) | second : (second << 8U) | first;
  };
  if (bytes.size() % 2 != 0) return std::nullopt;
  std::string out;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit_at(at);
    if (code >= 0xd800 && code < 0xe000) {
      at += 2;
      if (code >= 0xdc00 || at == bytes.size() || (unit_at(at) & 0xfc00U) != 0xdc00) return std::nullopt;
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (unit_at(at) & 0x3ffU);
    }
    append_utf8(code, out);
  }
  return out;
}

std::string from_windows_1252(std::string_view bytes) {
  // Only the bytes from 0x80 to 0x9f differ from the code points of the same numbers.
  constexpr std::u32string_view kDiffering = U"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
  std::string out;
  for (const unsigned char byte : bytes) append_utf8(byte >= 0x80 && byte < 0xa0 ? kDiffering[byte - 0x80] : byte, out);
  return out;
}

// The length of the well-formed sequence of two or more bytes that `bytes` starts with, or 0.
std::size_t sequence_length(std::string_view bytes) {
  const auto byte = [&](std::size_t at) -> unsigned { return static_cast<unsigned char>(bytes[at]); };
  const unsigned lead = byte(0);
  const std::size_t length = lead < 0xe0 ? 2 : (lead < 0xf0 ? 3 : 4);
  if (lead < 0xc2 || lead > 0xf4 || bytes.size() < length) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (std::size_t at = 1; at < length; ++at) {
    if ((byte(at) & 0xc0U) != 0x80) return 0;
    code = (code << 6U) | (byte(at) & 0x3fU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  return overlong || (code >= 0xd800 && code < 0xe000) || code > 0x10ffff ? 0 : length;
}

struct Utf8Census {
  std::size_t first_invalid = std::string_view::npos;
  bool has_sequences = false;
};

Utf8Census take_census(std::string_view bytes) {
  Utf8Census census;
  for (std::size_t at = 0; at < bytes.size();) {
    if (at + 8 <= bytes.size() && (load_word(&bytes[at]) & 0x8080808080808080U) == 0) {
      at += 8;
    } else if (static_cast<unsigned char>(bytes[at]) < 0x80) {
      ++at;
    } else if (const std::size_t length = sequence_length(bytes.substr(at)); length > 0) {
      census.has_sequences = true;
      at += length;
    } else {
      census.first_invalid = std::min(census.first_invalid, at++);
    }
  }
  return census;
}

}  // namespace

std::shared_ptr<arrow::Buffer> contents_as_utf8(const InputFile& file, std::vector<std::string>& warnings) {
  constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
  std::shared_ptr<arrow::Buffer> contents = file.contents();
  std::string_view bytes(*contents);
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    std::optional<std::string> decoded = from_utf16(bytes, bytes.starts_with('\xfe'));
    if (!decoded) fail<InputError>("{}: it starts as UTF-16 but is not valid UTF-16", file.failure());
    contents = arrow::Buffer::FromString(std::move(*decoded));
    bytes = std::string_view(*contents);
  }
  const bool marked = bytes.starts_with(kUtf8Mark);
  if (marked) contents = arrow::SliceBuffer(contents, kUtf8Mark.size());
  bytes = std::string_view(*contents);

  // Some exports have a NUL within a cell, but none has one in its header.
  const std::string_view start = bytes.substr(0, 4096);
  if (start.substr(0, start.find_first_of("\r\n"sv, 1)).find('\0') != std::string_view::npos) {
    fail<InputError>(
        "{}: its first line holds a NUL byte, so it is not Parquet, Arrow IPC, or text in UTF-8 or in "
        "UTF-16 with a byte-order mark",
        file.failure());
  }
  const Utf8Census census = take_census(bytes);
  if (census.first_invalid == std::string_view::npos) return contents;
  const std::size_t line = line_number(bytes, census.first_invalid);
  if (marked || census.has_sequences) fail<InputError>("{}: line {} is not valid UTF-8", file.failure(), line);
  warnings.push_back(text("line {} of {} is not UTF-8, so the file is read as Windows-1252", line, file.name()));
  return arrow::Buffer::FromString(from_windows_1252(bytes));
}

}  // namespace fanfold::table::csv
