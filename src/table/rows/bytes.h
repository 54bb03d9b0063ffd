#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

// The pieces that tails are made of. Each put_ writes at `out` and returns the end of what it wrote; each get_ moves
// `in` past what it read. None touches a byte beyond its own, since the next row may be another thread's.
namespace fanfold::table::rows {

// A varint holds seven bits a byte, the lowest first. The top bit says that more follow.
inline constexpr unsigned kMoreFollows = 0x80;

inline std::size_t varint_size(std::uint64_t number) {
  return number < kMoreFollows ? 1 : (std::bit_width(number) + 6) / 7;
}

inline char* put_varint(char* out, std::uint64_t number) {
  for (; number >= kMoreFollows; number >>= 7U) *out++ = static_cast<char>(number | kMoreFollows);
  *out++ = static_cast<char>(number);
  return out;
}

inline std::uint64_t get_varint(const char*& in) {
  std::uint64_t number = static_cast<unsigned char>(*in++);
  if (number < kMoreFollows) [[likely]] {
    return number;
  }
  number -= kMoreFollows;
  for (unsigned shift = 7;; shift += 7) {
    const std::uint64_t byte = static_cast<unsigned char>(*in++);
    number |= (byte & (kMoreFollows - 1)) << shift;
    if (byte < kMoreFollows) return number;
  }
}

// Copies from kWidth to twice as many bytes, as two moves that may overlap.
template <std::size_t kWidth>
void copy_ends(char* out, const char* bytes, std::size_t size) {
  std::memcpy(out, bytes, kWidth);
  std::memcpy(out + size - kWidth, bytes + size - kWidth, kWidth);
}

// Most strings are so short that a call of memcpy would cost more than the copy.
[[gnu::always_inline]] inline char* put_bytes(char* out, const char* bytes, std::size_t size) {
  if (size > 16) {
    if (size > 32) {
      std::memcpy(out, bytes, size);
    } else {
      copy_ends<16>(out, bytes, size);
    }
  } else if (size >= 8) {
    copy_ends<8>(out, bytes, size);
  } else if (size >= 4) {
    copy_ends<4>(out, bytes, size);
  } else if (size > 0) {
    copy_ends<1>(out, bytes, size);
    out[size / 2] = bytes[size / 2];
  }
  return out + size;
}

}  // namespace fanfold::table::rows
