#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "table/keys/portable.h"

// The steps of Murmur3 x86 32-bit, which Spark and Iceberg both build on. This header needs no library, so that a
// GPU compiler can read it too.
namespace fanfold::table::murmur3 {

FANFOLD_PORTABLE inline std::uint32_t rotate_left(std::uint32_t word, unsigned bits) {
  return (word << bits) | (word >> (32 - bits));
}

FANFOLD_PORTABLE inline std::uint32_t scramble(std::uint32_t word) {
  return rotate_left(word * 0xcc9e2d51U, 15) * 0x1b873593U;
}

FANFOLD_PORTABLE inline std::uint32_t absorb(std::uint32_t state, std::uint32_t word) {
  return (rotate_left(state ^ scramble(word), 13) * 5) + 0xe6546b64U;
}

// Leaves the last `size % 4` bytes, on which Spark departs from the standard.
FANFOLD_PORTABLE inline std::uint32_t absorb_whole_words(std::uint32_t state, const char* bytes, std::size_t size) {
  for (std::size_t at = 0; at + 4 <= size; at += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes + at, sizeof word);
    state = absorb(state, word);
  }
  return state;
}

FANFOLD_PORTABLE inline std::uint32_t finish(std::uint32_t state, std::size_t size) {
  state ^= static_cast<std::uint32_t>(size);
  state = (state ^ (state >> 16U)) * 0x85ebca6bU;
  state = (state ^ (state >> 13U)) * 0xc2b2ae35U;
  return state ^ (state >> 16U);
}

FANFOLD_PORTABLE inline std::uint32_t hash_long(std::uint32_t seed, std::uint64_t value) {
  return finish(absorb(absorb(seed, static_cast<std::uint32_t>(value)), static_cast<std::uint32_t>(value >> 32U)), 8);
}

// A 128-bit integer as Java's BigInteger writes it: the shortest big-endian two's complement.
class BigInteger {
 public:
  FANFOLD_PORTABLE BigInteger(std::uint64_t low, std::uint64_t high) {
    const std::uint64_t big_endian[] = {byte_swapped(high), byte_swapped(low)};
    std::memcpy(bytes_, big_endian, sizeof bytes_);
    // A byte adds nothing if it only repeats the sign of the next.
    while (size() > 1 && bytes_[first_] == (bytes_[first_ + 1] < 0 ? -1 : 0)) ++first_;
  }

  [[nodiscard]] FANFOLD_PORTABLE const char* data() const { return reinterpret_cast<const char*>(bytes_) + first_; }
  [[nodiscard]] FANFOLD_PORTABLE std::size_t size() const { return sizeof bytes_ - first_; }

 private:
  std::int8_t bytes_[16];
  std::size_t first_ = 0;
};

}  // namespace fanfold::table::murmur3
