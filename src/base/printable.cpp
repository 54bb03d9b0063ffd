#include "base/printable.h"

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "base/utf8.h"

namespace fanfold {
namespace {

// C0 and C1, the separators of lines and paragraphs, and the bidirectional embeddings, overrides and isolates.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string escaped(std::string_view bytes, std::string_view kept) {
  std::string shown;
  while (!bytes.empty()) {
    const std::size_t length = character_length(bytes);
    const std::uint32_t code = code_point(bytes, length);
    if (length > 0 && (!is_control(code) || kept.find(bytes.front()) != std::string_view::npos)) {
      shown += bytes.substr(0, length);
    } else {
      shown += length > 1 ? text("\\u{:04x}", code) : text("\\x{:02x}", code);
    }
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

}  // namespace

std::string printable(std::string_view bytes) { return escaped(bytes, ""); }

std::string printable_lines(std::string_view bytes) { return escaped(bytes, "\t\n"); }

std::string printable_message(std::string_view message) {
  constexpr std::string_view kNextLine = "\n  ";
  const std::string lines = escaped(message, "\n");
  std::string shown;
  bool is_in_name = false;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (lines[at] == '`') is_in_name = !is_in_name;
    if (lines[at] != '\n') {
      shown += lines[at];
    } else if (std::string_view(lines).substr(at).starts_with(kNextLine)) {
      shown += '\n';
      is_in_name = false;
    } else {
      shown += is_in_name ? printable("\n") : std::string(kNextLine);
    }
  }
  return shown;
}

std::string labelled_lines(std::string_view label, std::string_view printed) {
  if (printed.ends_with('\n')) printed.remove_suffix(1);
  const std::string start = text("[{}] ", printable(label));
  std::string lines = start;
  for (const char byte : printable_lines(printed)) {
    lines += byte;
    if (byte == '\n') lines += start;
  }
  return lines;
}

std::string shell_word(std::string_view word) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:=@%";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string_view::npos) return std::string(word);
  std::string quoted = "'";
  for (const char byte : printable(word)) quoted += byte == '\'' ? R"('\'')" : std::string(1, byte);
  return quoted + '\'';
}

}  // namespace fanfold
