#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "table/keys/portable.h"

// The hash of a key in the form that encoding.h gives it. It decides partitions and random streams, and
// docs/hashing.md promises that neither it nor that form will ever change. This header needs no library, so that a
// GPU compiler can read it too.
namespace fanfold::table {

FANFOLD_PORTABLE inline std::uint64_t load_word(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// The high and low halves of the 128-bit product, exclusive-ored.
FANFOLD_PORTABLE inline std::uint64_t folded_product(std::uint64_t left, std::uint64_t right) {
  const __uint128_t product = static_cast<__uint128_t>(left) * right;
  return static_cast<std::uint64_t>(product >> 64U) ^ static_cast<std::uint64_t>(product);
}

// A key's first and last eight bytes. With its size, they tell apart all keys of up to kWholeKey bytes.
struct KeyEnds {
  static constexpr std::size_t kWholeKey = 16;

  FANFOLD_PORTABLE static KeyEnds of(const char* key, std::size_t size) {
    if (size >= 8) return {load_word(key), load_word(key + size - 8)};
    std::uint64_t word = 0;
    for (std::size_t at = 0; at < size; ++at) word |= std::uint64_t{static_cast<unsigned char>(key[at])} << (8 * at);
    return {word, 0};
  }
  bool operator==(const KeyEnds&) const = default;

  std::uint64_t first;
  std::uint64_t last;
};

// Mixes two words into one.
FANFOLD_PORTABLE inline std::uint64_t hash_pair(std::uint64_t left, std::uint64_t right) {
  // The fractional parts of the square roots of 2 and 3.
  left ^= 0x6a09e667f3bcc908U;
  right ^= 0xbb67ae8584caa73bU;
  // Without the sum, a factor of 0 or of all ones would make the other count for nothing.
  return folded_product(left, right) + left + right;
}

FANFOLD_PORTABLE inline std::uint64_t hash_key(const char* key, std::size_t size) {
  const KeyEnds ends = KeyEnds::of(key, size);
  std::uint64_t state = hash_pair(ends.first, ends.last);
  for (std::size_t at = 8; at + 8 < size; at += 8) state = hash_pair(state ^ load_word(key + at), at);
  return hash_pair(state, size);
}

// Uses the high half of the hash, and leaves the low half for grouping within the partition.
FANFOLD_PORTABLE inline std::uint32_t partition_of(std::uint64_t hash, std::uint32_t partitions) {
  return static_cast<std::uint32_t>(((hash >> 32U) * partitions) >> 32U);
}

}  // namespace fanfold::table
