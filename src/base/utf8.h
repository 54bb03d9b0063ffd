#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fanfold {

// Of the `length` bytes that start `bytes`.
inline char32_t code_point(std::string_view bytes, std::size_t length) {
  char32_t code = static_cast<unsigned char>(bytes.front());
  if (length > 1) code &= 0x7FU >> length;
  for (std::size_t at = 1; at < length; ++at) code = (code << 6U) | (static_cast<unsigned char>(bytes[at]) & 0x3FU);
  return code;
}

// The length of the UTF-8 character that starts `bytes`, or 0 if none does. They must not be empty.
inline std::size_t character_length(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes.front());
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  if (lead < 0xC2 || lead > 0xF4 || bytes.size() < length) return 0;
  for (std::size_t at = 1; at < length; ++at) {
    if ((static_cast<unsigned char>(bytes[at]) & 0xC0U) != 0x80U) return 0;
  }
  const char32_t code = code_point(bytes, length);
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? 0 : length;
}

// Each byte that is not part of a UTF-8 character becomes `\xNN`, so that different names stay different.
std::string valid_text(std::string_view bytes);

}  // namespace fanfold
