#pragma once

#include <cmath>
#include <limits>
#include <span>

// Which NaN an operation yields depends on how it was compiled, and so on whether its loop is native yet. Scripts
// cannot tell NaNs apart. Whatever hands out or compares a result's bits first makes them all the same one.
namespace fanfold {

inline double canonical(double value) { return std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value; }

// Writes only to the NaNs.
inline void make_canonical(std::span<double> values) {
  for (double& value : values) {
    if (std::isnan(value)) [[unlikely]]
      value = canonical(value);
  }
}

}  // namespace fanfold
