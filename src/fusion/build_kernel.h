#pragma once

#include "fusion/group.h"
#include "fusion/plan.h"

namespace fanfold::fusion {

struct BuiltKernel {
  KernelStep step;               // with an output for each of the group's results
  std::vector<NodeId> operands;  // what it reads
};

BuiltKernel build_kernel(const Graph& graph, const Group& group);

}  // namespace fanfold::fusion
