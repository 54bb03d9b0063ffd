#include "fusion/graph.h"

#include <cmath>

namespace fanfold::fusion {

double Graph::estimate(Size count) const {
  constexpr double kGuess = 1000;
  if (count.is_fixed()) return count.count();
  if (count.number() < magnitudes.size()) {
    const int bits = magnitudes[count.number()];
    return bits > 0 ? std::ldexp(0.75, bits) : kGuess;
  }
  double sum = 0;
  for (const Size part : sizes.sums[count.number() - magnitudes.size()]) sum += estimate(part);
  return sum;
}

bool Graph::is_known_large(Size count) const {
  return !count.is_fixed() && count.number() < magnitudes.size() && magnitudes[count.number()] > 0 &&
         estimate(count) >= kLargeSize;
}

bool Graph::is_vast(NodeId id) const {
  constexpr double kVastCells = 0x1p38;
  const Shape& shape = nodes[id].shape;
  return shape.is_matrix() && estimate(shape.rows) * estimate(shape.cols) >= kVastCells;
}

}  // namespace fanfold::fusion
