#include "table/csv/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.h"
#include "base/utf8.h"
#include "table/csv/records.h"
#include "table/keys/hash.h"

namespace fanfold::table::csv {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kRemedy = "pass --encoding if it is in another";

class Converter {
 public:
  explicit Converter(const std::string& encoding) : handle_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(handle_) == -1) {
      fail<InputError>("--encoding: `{}` is not known; names are like utf-16le, latin1, windows-1251 or shift_jis",
                       encoding);
    }
  }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() { iconv_close(handle_); }

  // Moves what it can from the start of `input` to `output`. With no input, gives up a letter that it has held back.
  void convert(std::string_view& input, std::string& output) {
    constexpr std::size_t kMostGrowth = 4;
    output.resize(kMostGrowth * (input.size() + 4));
    char* from = const_cast<char*>(input.data());
    char* to = output.data();
    std::size_t left = input.size();
    std::size_t room = output.size();
    iconv(handle_, left == 0 ? nullptr : &from, &left, &to, &room);
    input.remove_prefix(input.size() - left);
    output.resize(output.size() - room);
  }

 private:
  iconv_t handle_;
};

Bytes convert(const ByteReader& file, const std::string& encoding, Spool& spool) {
  Converter converter(encoding);
  std::string output;
  std::int64_t offset = 0;
  std::int64_t line = 1;
  return spool.keep(file.bytes().name, [&]() -> std::string_view {
    const char previous = output.empty() ? '\0' : output.back();
    for (output.clear(); output.empty();) {
      const auto block = file.read(offset, kBlockBytes / 4);
      std::string_view rest(*block);
      converter.convert(rest, output);
      if (block->size() == 0) break;
      if (std::ssize(rest) == block->size()) {
        fail<InputError>("{}: line {} is not valid {}; {}", file.bytes().failure(), line, encoding, kRemedy);
      }
      offset += block->size() - std::ssize(rest);
    }
    line += count_line_ends(output, previous);
    return output;
  });
}

// Empty if the text does not start like UTF-16 or UTF-32.
std::string wide_encoding_of(std::string_view start) {
  if (start.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (start.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (start.starts_with("\xff\xfe")) return "UTF-16LE";
  if (start.starts_with("\xfe\xff")) return "UTF-16BE";
  // Delimiters, digits and line ends have a NUL for one half, in whatever language the rest is.
  std::array<std::size_t, 2> nuls{};
  for (std::size_t at = 0; at < start.size(); ++at) nuls[at % 2] += start[at] == '\0' ? 1 : 0;
  const auto [fewer, more] = std::minmax(nuls[0], nuls[1]);
  if (more < 2 || more < start.size() / 64 || more < 8 * fewer) return "";
  const bool little_endian = nuls[1] > nuls[0];
  const bool has_line_end = start.find(little_endian ? "\n\0"sv : "\0\n"sv) != std::string_view::npos ||
                            start.find(little_endian ? "\r\0"sv : "\0\r"sv) != std::string_view::npos;
  if (!has_line_end && more < start.size() / 4) return "";
  return little_endian ? "UTF-16LE" : "UTF-16BE";
}

struct Utf8Census {
  std::int64_t first_invalid_line = 0;
  bool has_sequences = false;
};

std::int64_t line_at(const ByteReader& file, std::int64_t offset) {
  std::int64_t line = 1;
  char previous = 0;
  for (std::int64_t at = 0; at < offset; at += kBlockBytes) {
    const auto block = file.read(at, std::min(kBlockBytes, offset - at));
    line += count_line_ends(std::string_view(*block), previous);
    previous = std::string_view(*block).back();
  }
  return line;
}

Utf8Census take_census(const ByteReader& file) {
  constexpr std::size_t kStep = kBlockBytes / 4;
  constexpr std::size_t kLongestSequence = 4;
  Utf8Census census;
  std::size_t at = 0;
  for (std::int64_t offset = 0; offset < file.bytes().size; offset += static_cast<std::int64_t>(at)) {
    const auto block = file.read(offset, kStep + kLongestSequence);
    const std::string_view bytes(*block);
    for (at = 0; at < std::min(bytes.size(), kStep);) {
      if (at + 8 <= bytes.size() && (load_word(&bytes[at]) & 0x8080808080808080U) == 0) {
        at += 8;
      } else if (static_cast<unsigned char>(bytes[at]) < 0x80) {
        ++at;
      } else if (const std::size_t length = character_length(bytes.substr(at)); length > 0) {
        census.has_sequences = true;
        at += length;
      } else {
        if (census.first_invalid_line == 0)
          census.first_invalid_line = line_at(file, offset + static_cast<std::int64_t>(at));
        ++at;
      }
    }
  }
  return census;
}

}  // namespace

Bytes as_utf8(const Bytes& file, const std::string& encoding, Spool& spool, std::vector<std::string>& warnings) {
  const ByteReader reader(file);
  if (!encoding.empty()) return convert(reader, encoding, spool);
  const std::string start = reader.read(0, 4096)->ToString();
  if (const std::string wide = wide_encoding_of(start); !wide.empty()) return convert(reader, wide, spool);

  // Some exports have a NUL within a cell, but none has one in its header.
  if (start.substr(0, start.find_first_of("\r\n", 1)).find('\0') != std::string::npos) {
    fail<InputError>("{}: its first line holds a NUL byte, so it is not Parquet, Arrow IPC, or text in UTF-8 or UTF-16",
                     file.failure());
  }
  const auto [line, has_sequences] = take_census(reader);
  if (line == 0) return file;
  if (has_sequences) fail<InputError>("{}: line {} is not valid UTF-8; {}", file.failure(), line, kRemedy);
  warnings.push_back(
      text("{} is not UTF-8, so the file is read as Windows-1252; {}", line_of(line, file.name), kRemedy));
  return convert(reader, "Windows-1252", spool);
}

}  // namespace fanfold::table::csv
