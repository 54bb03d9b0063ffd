#pragma once

#include <optional>

#include "fusion/graph.h"

namespace fanfold::fusion {

// The region's rewritten graph. Nothing if the operands' shapes do not fit, or if any is not a number or a matrix.
std::optional<Graph> build_graph(const ir::Region& region, const Signature& signature);

}  // namespace fanfold::fusion
