#pragma once

#include <cstdint>

namespace fanfold::jobs {

// Where a record came from, and whether it is kept from the function or, if it fills a gap, from the output.
struct RowTag {
  static constexpr std::size_t kMostSides = 255;

  std::uint64_t row : 55;
  std::uint64_t table : 8;  // 0 for the input, and from 1 for those of --with
  std::uint64_t dropped : 1;
};

}  // namespace fanfold::jobs
