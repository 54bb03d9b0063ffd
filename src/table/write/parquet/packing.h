#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Parquet's two ways to pack integers into bits. Each put_ writes at `out`, which needs room for packed_size_bound(),
// and returns the end of what it wrote.
namespace fanfold::table {

// For `count` numbers of up to `bits` each. It covers headers, padding and stores that reach past the end.
constexpr std::size_t packed_size_bound(std::size_t count, std::size_t bits) {
  return ((count + 256) * (bits + 2) / 8) + 64;
}

// RLE, which is for levels and a dictionary's indexes: long runs are counted, and the rest is packed.
char* put_runs(char* out, std::span<const std::uint32_t> numbers, int bits);

// DELTA_BINARY_PACKED.
char* put_deltas(char* out, std::span<const std::int32_t> numbers);
char* put_deltas(char* out, std::span<const std::int64_t> numbers);

}  // namespace fanfold::table
