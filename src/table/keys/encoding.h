#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "table/keys/portable.h"

// Keys as bytes that memcmp orders as the values are ordered, and that are equal exactly when the values are. A key is
// its parts in turn. Each is a marker and then big-endian words, or escaped bytes and a terminator; a null has zeros
// for its words, or no bytes. This header needs no library, so that a GPU compiler can read it too.
namespace fanfold::table::encoding {

inline constexpr char kPresent = 1;
inline constexpr char kAboveSigned = 2;  // a uint64 from 2^63 on, so that the lesser ones can be written as int64s are
inline constexpr char kNull = 3;         // after every value
inline constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63U;

FANFOLD_PORTABLE inline std::uint64_t word_of_signed(std::int64_t value) {
  return static_cast<std::uint64_t>(value) ^ kSignBit;
}
FANFOLD_PORTABLE inline std::int64_t signed_of_word(std::uint64_t word) {
  return static_cast<std::int64_t>(word ^ kSignBit);
}

// Both zeros are one value, and all NaNs are one value, after infinity.
FANFOLD_PORTABLE inline std::uint64_t word_of_real(double value) {
  std::uint64_t bits = 0;
  if (value != 0) std::memcpy(&bits, &value, sizeof bits);
  if (value != value) bits = 0x7ff8000000000000U;
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

FANFOLD_PORTABLE inline double real_of_word(std::uint64_t word) {
  const std::uint64_t bits = (word & kSignBit) != 0 ? word ^ kSignBit : ~word;
  double value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

// Each put_ writes at `out` and returns the end of what it wrote; each get_ moves `in` past what it read.
FANFOLD_PORTABLE inline char* put_word(char* out, std::uint64_t word) {
  word = byte_swapped(word);
  std::memcpy(out, &word, sizeof word);
  return out + sizeof word;
}

FANFOLD_PORTABLE inline std::uint64_t get_word(const char*& in) {
  std::uint64_t word = 0;
  std::memcpy(&word, in, sizeof word);
  in += sizeof word;
  return byte_swapped(word);
}

// The byte 0 ends a string, so 0 and 1 within it are written as 1 1 and 1 2.
inline constexpr char kEscape = 1;
FANFOLD_PORTABLE inline bool needs_escape(char byte) { return static_cast<unsigned char>(byte) <= kEscape; }

// The most that put_bytes can write.
FANFOLD_PORTABLE inline std::size_t escaped_size_bound(std::size_t size) { return (2 * size) + 1; }

FANFOLD_PORTABLE inline char* put_bytes(char* out, const char* bytes, std::size_t size) {
  constexpr std::uint64_t kOnes = 0x0101010101010101U;
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= size; at += sizeof word, out += sizeof word) {
    std::memcpy(&word, bytes + at, sizeof word);
    const bool has_byte_below_two = ((word - (2 * kOnes)) & ~word & (kOnes << 7U)) != 0;
    if (has_byte_below_two) break;
    std::memcpy(out, &word, sizeof word);
  }
  for (; at < size; ++at) {
    const bool escaped = needs_escape(bytes[at]);
    if (escaped) *out++ = kEscape;
    *out++ = static_cast<char>(bytes[at] + (escaped ? 1 : 0));
  }
  *out++ = 0;
  return out;
}

// Turns a part that was written for ascending order into one for descending order. A null stays last.
FANFOLD_PORTABLE inline void reverse_order(char* part, const char* end) {
  if (*part == kNull) return;
  *part = *part == kPresent ? kAboveSigned : kPresent;
  while (++part != end) *part = static_cast<char>(~*part);
}

template <class Text>
void get_bytes(const char*& in, Text& bytes) {
  for (; *in != 0; ++in) bytes.push_back(*in == kEscape ? static_cast<char>(*++in - 1) : *in);
  ++in;
}

}  // namespace fanfold::table::encoding
