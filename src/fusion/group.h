#pragma once

#include <set>
#include <vector>

#include "fusion/graph.h"
#include "fusion/templates.h"

namespace fanfold::fusion {

// Nodes that are computed together: by one kernel, or a single one by its unfused operator.
struct Group {
  bool fused = false;
  std::set<NodeId> members;
  std::vector<NodeId> results;  // the members that are stored
  Layouts layouts;
};

// Decides what shares a pass, for the nodes that the graph's outputs need. The groups are in an order that they can run
// in. A node that need not be stored, and is not among `stored`, is a member of each group that needs it.
std::vector<Group> group_nodes(const Graph& graph, const std::set<NodeId>& stored);

}  // namespace fanfold::fusion
