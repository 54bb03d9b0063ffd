#pragma once

#include <cstddef>
#include <cstdint>

#include "table/keys/murmur3.h"

// Iceberg's bucket transform. This header needs no library, so that a GPU compiler can read it too.
namespace fanfold::table::iceberg {

FANFOLD_PORTABLE inline std::uint32_t hash(std::int64_t value) {
  return murmur3::hash_long(0, static_cast<std::uint64_t>(value));
}

FANFOLD_PORTABLE inline std::uint32_t hash(const char* bytes, std::size_t size) {
  std::uint32_t leftovers = 0;
  for (std::size_t at = size - (size % 4); at < size; ++at) {
    leftovers |= std::uint32_t{static_cast<unsigned char>(bytes[at])} << (8 * (at % 4));
  }
  return murmur3::finish(murmur3::absorb_whole_words(0, bytes, size) ^ murmur3::scramble(leftovers), size);
}

FANFOLD_PORTABLE inline std::uint32_t bucket_of(std::uint32_t hash, std::uint32_t buckets) {
  return (hash & 0x7fffffffU) % buckets;
}

}  // namespace fanfold::table::iceberg
