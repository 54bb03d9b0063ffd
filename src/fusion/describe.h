#pragma once

#include <span>
#include <string>
#include <vector>

#include "fusion/choose.h"

namespace fanfold::fusion {

// An unfused group as one assignment. A fused one as its template and `operands`, then an assignment per result.
std::vector<std::string> describe(const Graph& graph, const Group& group, std::span<const NodeId> operands);

// Empty if there was nothing to choose.
std::string describe(const Choice& choice);

}  // namespace fanfold::fusion
