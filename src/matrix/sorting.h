#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "base/parallel.h"

namespace fanfold {

// An integer that orders as the double does, with NaN last and the two zeros equal.
inline std::int64_t sort_key(double value) {
  constexpr std::int64_t kLast = std::numeric_limits<std::int64_t>::max();
  if (std::isnan(value)) return kLast;
  const auto magnitude = std::bit_cast<std::int64_t>(std::fabs(value));
  return value < 0 ? -magnitude : magnitude;
}

// std::sort on several threads. The steps depend on the items alone, so even ties end up the same way every time.
template <class Item, class Less>
void sort_in_parallel(Item* begin, Item* end, const Less& less) {
  constexpr std::ptrdiff_t kWorthSplitting = 1 << 16;
  if (end - begin < kWorthSplitting) {
    std::sort(begin, end, less);
    return;
  }
  Item* middle = begin + ((end - begin) / 2);
  std::nth_element(begin, middle, end, less);
  parallel_for(
      2, [&](std::int64_t half) { sort_in_parallel(half == 0 ? begin : middle, half == 0 ? middle : end, less); });
}

}  // namespace fanfold
