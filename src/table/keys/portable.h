#pragma once

#include <cstdint>

// Marks a function that a GPU runs too.
#ifdef __CUDACC__
#define FANFOLD_PORTABLE __host__ __device__
#else
#define FANFOLD_PORTABLE
#endif

namespace fanfold::table {

FANFOLD_PORTABLE inline std::uint64_t byte_swapped(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  word = ((word & 0x00ff00ff00ff00ffU) << 8U) | ((word >> 8U) & 0x00ff00ff00ff00ffU);
  word = ((word & 0x0000ffff0000ffffU) << 16U) | ((word >> 16U) & 0x0000ffff0000ffffU);
  return (word << 32U) | (word >> 32U);
#else
  return __builtin_bswap64(word);
#endif
}

}  // namespace fanfold::table
