#include "dml/script_text.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "dml/compile.h"

namespace fanfold::dml {
namespace {

// Far beyond any real script. It keeps offsets within 32 bits, and stops a data file from being read whole.
constexpr std::size_t kLargestScriptMiB = 64;

void append_utf8(std::string& out, char32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int continuations = code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3);
  out += static_cast<char>((0xFF80U >> continuations) | (code >> (6 * continuations)));
  for (int i = continuations - 1; i >= 0; --i) out += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

// A lone surrogate comes out as invalid UTF-8, to be replaced like any other.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? (first << 8U) | second : (second << 8U) | first;
  };
  std::string out;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xFC00U) == 0xD800U && at + 3 < bytes.size() && (unit(at + 2) & 0xFC00U) == 0xDC00U) {
      at += 2;
      code = 0x10000U + ((code & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
    }
    append_utf8(out, code);
  }
  if (bytes.size() % 2 != 0) out += kReplacementCharacter;
  return out;
}

std::string near_file(const std::filesystem::path& missing) {
  const std::filesystem::path folder = missing.parent_path();
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  const std::string name = missing.filename().string();
  auto similar = similar_name(name, names);
  if (!similar && !missing.has_extension()) similar = similar_name(name + ".dml", names);
  return similar && *similar != name ? text("; did you mean `{}`?", (folder / *similar).string()) : std::string();
}

[[noreturn]] void fail_to_read(const std::string& path, int error) {
  if (error == ENOENT) fail<InputError>("cannot read the script `{}`: there is no such file{}", path, near_file(path));
  if (error == EISDIR) fail<InputError>("cannot read the script `{}`: it is a folder", path);
  fail<InputError>("cannot read the script `{}`: {}", path, std::generic_category().message(error));
}

}  // namespace

std::string normalize_text(std::string_view bytes) {
  std::string decoded;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    decoded = from_utf16(bytes, bytes.starts_with('\xFE'));
    bytes = decoded;
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  while (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());

  std::string out;
  out.reserve(bytes.size());
  while (!bytes.empty()) {
    std::size_t length = character_length(bytes);
    if (length == 0) {
      out += kReplacementCharacter;
      length = 1;
    } else if (bytes.front() == '\r') {
      out += '\n';
      length = bytes.starts_with("\r\n") ? 2 : 1;
    } else {
      out += bytes.substr(0, length);
    }
    bytes.remove_prefix(length);
  }
  return out;
}

SourceFile read_script(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  if (!file) fail_to_read(path, errno);

  SourceFile script{.name = path};
  std::array<char, 1U << 14U> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    script.text.append(chunk.data(), count);
    if (script.text.size() > (kLargestScriptMiB << 20U))
      fail<InputError>("`{}` is too large to be a script: the limit is {} MiB", path, kLargestScriptMiB);
  }
  if (std::ferror(file.get()) != 0) fail_to_read(path, errno);
  return script;
}

}  // namespace fanfold::dml
