#pragma once

#include <cstddef>
#include <limits>
#include <string_view>

#include "base/large_vector.h"

namespace fanfold::table {

// Stands for the width of keys that hold strings.
inline constexpr std::size_t kVariableWidth = std::numeric_limits<std::size_t>::max();
// That of the usual key, for which hot loops have a form of their own.
inline constexpr std::size_t kOneNumberWidth = 9;

// The keys of a batch of rows, in the form that encoding.h describes. Filling it again reuses its memory.
struct EncodedKeys {
  [[nodiscard]] std::string_view operator[](std::size_t row) const {
    if (width != kVariableWidth) return {bytes.data() + (row * width), width};
    return {bytes.data() + starts[row], ends[row] - starts[row]};
  }

  std::size_t width = 0;
  LargeVector<char> bytes;
  LargeVector<std::size_t> starts;  // these two only at variable width
  LargeVector<std::size_t> ends;
};

}  // namespace fanfold::table
