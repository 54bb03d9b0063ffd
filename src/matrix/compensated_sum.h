#pragma once

#include <cmath>

namespace fanfold {

// Kahan's summation: the error of the total does not grow with the number of terms.
struct CompensatedSum {
  double total = 0;
  double excess = 0;

  void add(double term) {
    term -= excess;
    const double sum = total + term;
    excess = std::isfinite(sum) ? (sum - total) - term : 0;
    total = sum;
  }
};

}  // namespace fanfold
