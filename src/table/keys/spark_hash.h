#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "table/keys/murmur3.h"

// Spark's `hash` function, by which it partitions and buckets. Each value's hash seeds the next, and nulls are passed
// over. This header needs no library, so that a GPU compiler can read it too.
namespace fanfold::table::spark {

inline constexpr std::uint32_t kSeed = 42;
// A decimal declared with at most this many digits is hashed as a long, and a wider one as a BigInteger's bytes.
inline constexpr int kLongDigits = 18;

FANFOLD_PORTABLE inline std::uint32_t hash(std::uint32_t seed, std::int32_t value) {
  return murmur3::finish(murmur3::absorb(seed, static_cast<std::uint32_t>(value)), 4);
}

FANFOLD_PORTABLE inline std::uint32_t hash(std::uint32_t seed, std::int64_t value) {
  return murmur3::hash_long(seed, static_cast<std::uint64_t>(value));
}

FANFOLD_PORTABLE inline std::uint32_t hash(std::uint32_t seed, float value) {
  std::int32_t bits = 0;
  if (value != 0) std::memcpy(&bits, &value, sizeof bits);
  return hash(seed, value != value ? std::int32_t{0x7fc00000} : bits);
}

FANFOLD_PORTABLE inline std::uint32_t hash(std::uint32_t seed, double value) {
  std::int64_t bits = 0;
  if (value != 0) std::memcpy(&bits, &value, sizeof bits);
  return hash(seed, value != value ? std::int64_t{0x7ff8000000000000} : bits);
}

// Unlike standard Murmur3, it absorbs each leftover byte as a whole word, with its sign.
FANFOLD_PORTABLE inline std::uint32_t hash(std::uint32_t seed, const char* bytes, std::size_t size) {
  std::uint32_t state = murmur3::absorb_whole_words(seed, bytes, size);
  for (std::size_t at = size - (size % 4); at < size; ++at) {
    state = murmur3::absorb(state, static_cast<std::uint32_t>(static_cast<std::int8_t>(bytes[at])));
  }
  return murmur3::finish(state, size);
}

// Spark's `pmod` of the hash, read as signed. `partitions` is below 2^31.
FANFOLD_PORTABLE inline std::uint32_t partition_of(std::uint32_t hash, std::uint32_t partitions) {
  const std::int32_t remainder = static_cast<std::int32_t>(hash) % static_cast<std::int32_t>(partitions);
  return static_cast<std::uint32_t>(remainder) + (remainder < 0 ? partitions : 0);
}

}  // namespace fanfold::table::spark
