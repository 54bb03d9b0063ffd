#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "trace/report/wording.h"

namespace fanfold::trace {

// In seconds, and interpolated as by NumPy. It reorders the lengths, of which there must be some.
inline double percentile(std::vector<Nanoseconds>& lengths, double share) {
  const double place = share * static_cast<double>(lengths.size() - 1);
  const auto whole = static_cast<std::ptrdiff_t>(place);
  const auto below = lengths.begin() + whole;
  std::ranges::nth_element(lengths, below);
  const Nanoseconds above = below + 1 == lengths.end() ? *below : *std::min_element(below + 1, lengths.end());
  return in_seconds(*below) + (in_seconds(above - *below) * (place - static_cast<double>(whole)));
}

}  // namespace fanfold::trace
