#include "trace/read/valid_text.h"

#include <array>
#include <bit>

#include "base/error.h"

namespace fanfold::trace {
namespace {

// Of the first character, or 0 if it is malformed.
std::size_t character_size(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  const std::size_t size = std::countl_one(lead);
  if (size == 0) return 1;
  if (size == 1 || size > 4 || size > bytes.size()) return 0;
  char32_t code = lead & (0x7f >> size);
  for (const char byte : bytes.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<char32_t, 3> kLeast{0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLeast.at(size - 2) && code <= 0x10ffff && !is_surrogate ? size : 0;
}

}  // namespace

std::string valid_text(std::string_view bytes) {
  std::string valid;
  while (!bytes.empty()) {
    const std::size_t size = character_size(bytes);
    valid += size > 0 ? std::string(bytes.substr(0, size)) : text("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    bytes.remove_prefix(size > 0 ? size : 1);
  }
  return valid;
}

}  // namespace fanfold::trace
