#pragma once

#include <array>

#include "matrix/cell_meaning.h"
#include "matrix/matrix.h"

// The inner loop of the unfused reductions, for dense rows and sparse ones alike.
namespace fanfold::folding {

template <Reduction reduction>
double step(double so_far, double cell) {
  return cell_meaning(reduction_step(reduction), so_far, cell, 0.0);
}

// Halving long runs makes a sum's rounding error grow with the logarithm of its length.
template <Reduction reduction>
double fold(const double* cells, Index count) {
  constexpr Index kLanes = 8;
  constexpr Index kLongestRun = 512;
  if (count > kLongestRun) {
    const Index half = count / 2 / kLanes * kLanes;
    return step<reduction>(fold<reduction>(cells, half), fold<reduction>(cells + half, count - half));
  }
  double result = reduction_identity(reduction);
  Index i = 0;
  if (count >= 2 * kLanes) {
    std::array<double, kLanes> lanes{};
    lanes.fill(result);
    for (; i + kLanes <= count; i += kLanes) {
#pragma GCC unroll 8
      for (Index lane = 0; lane < kLanes; ++lane) lanes[lane] = step<reduction>(lanes[lane], cells[i + lane]);
    }
    for (const double lane : lanes) result = step<reduction>(result, lane);
  }
  for (; i < count; ++i) result = step<reduction>(result, cells[i]);
  return result;
}

template <Reduction reduction>
double finish(double folded, Index count) {
  return reduction == Reduction::mean ? folded / static_cast<double>(count) : folded;
}

}  // namespace fanfold::folding
