#include "matrix/files/text_file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "base/suggest.h"
#include "matrix/number_text.h"

namespace fanfold::files {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

std::vector<std::string> names_in(const fs::path& folder, std::error_code& error) {
  std::vector<std::string> names;
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    names.push_back(at->path().filename());
  }
  return names;
}

[[noreturn]] void cannot_read(const std::string& path, int cause) {
  std::error_code ignored;
  const fs::path whole(path);
  const auto siblings = names_in(whole.has_parent_path() ? whole.parent_path() : ".", ignored);
  const auto near = cause == ENOENT ? similar_name(whole.filename().string(), siblings) : std::nullopt;
  fail<InputError>("cannot read `{}`: {}{}", path, std::generic_category().message(cause),
                   near ? text("; did you mean `{}`?", (whole.parent_path() / *near).string()) : "");
}

std::string read_bytes(const std::string& path) {
  if (path.find('\0') != std::string::npos) cannot_read(path, EINVAL);
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  if (!file) cannot_read(path, errno);
  std::string bytes;
  std::error_code no_size;  // as for a pipe
  if (const auto size = fs::file_size(path, no_size); !no_size) bytes.reserve(size);
  std::array<char, 1 << 16> buffer;
  while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    bytes.append(buffer.data(), count);
    // It will be refused as not text, so stop here: /dev/zero has no end.
    if (std::string_view(buffer.data(), count).find('\0') != std::string_view::npos) break;
  }
  if (std::ferror(file.get()) != 0) cannot_read(path, errno);
  return bytes;
}

void require_text(const TextFile& file) {
  static constexpr std::array kSignatures{
      std::pair{"\xFF\xFE"sv, "UTF-16 text; save it as UTF-8"},
      std::pair{"\xFE\xFF"sv, "UTF-16 text; save it as UTF-8"},
      std::pair{"\x1F\x8B"sv, "compressed with gzip; unpack it first"},
      std::pair{"\x28\xB5\x2F\xFD"sv, "compressed with zstd; unpack it first"},
      std::pair{"PK\x03\x04"sv, "a zip archive or a workbook; save its table as CSV"},
      std::pair{"SEQ\x06"sv, "in SystemDS's binary format; write it as csv, text or mm"},
  };
  for (const auto& [signature, what] : kSignatures) {
    if (file.content.starts_with(signature)) fail<InputError>("`{}` is {}", file.path, what);
  }
  if (const std::size_t at = file.content.find('\0'); at != std::string::npos) {
    fail<InputError>("`{}` is not UTF-8 text: byte {} is zero", file.path, at + 1);
  }
}

// Puts part-2 before part-10.
std::string natural_key(std::string_view name) {
  constexpr std::size_t kWidestNumber = 20;
  std::string key;
  while (!name.empty()) {
    const std::string_view digits = name.substr(0, name.find_first_not_of("0123456789"));
    key += digits.empty() ? std::string(1, name.front()) : text("{:0>{}}", digits, kWidestNumber);
    name.remove_prefix(std::max<std::size_t>(1, digits.size()));
  }
  return key;
}

}  // namespace

TextFile read_text_file(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  TextFile file{path, read_bytes(path)};
  require_text(file);
  if (file.content.starts_with(kByteOrderMark)) file.content.erase(0, kByteOrderMark.size());
  if (file.content.find('\n') == std::string::npos) std::ranges::replace(file.content, '\r', '\n');
  return file;
}

std::vector<TextFile> read_parts(const std::string& path) {
  std::vector<TextFile> parts;
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    parts.push_back(read_text_file(path));
    return parts;
  }
  std::vector<std::string> names = names_in(path, error);
  if (error) cannot_read(path, error.value());
  std::erase_if(
      names, [](const auto& name) { return name.starts_with('.') || name.starts_with('_') || name.ends_with(".mtd"); });
  if (names.empty()) fail<InputError>("the folder `{}` holds no part files", path);
  std::ranges::sort(names, {}, [](const std::string& name) { return std::pair(natural_key(name), name); });
  for (const std::string& name : names) parts.push_back(read_text_file(fs::path(path) / name));
  return parts;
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
