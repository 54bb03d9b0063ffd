#pragma once

#include <span>
#include <string>
#include <vector>

#include "fusion/group.h"

namespace fanfold::fusion {

// An unfused group as one assignment. A fused one as its template and `operands`, then an assignment per result.
std::vector<std::string> describe(const Graph& graph, const Group& group, std::span<const NodeId> operands);

}  // namespace fanfold::fusion
