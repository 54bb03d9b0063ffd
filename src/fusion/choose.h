#pragma once

#include <vector>

#include "fusion/group.h"

namespace fanfold::fusion {

struct Choice {
  std::vector<Group> groups;
  int plans_costed = 1;
  // What the two extremes cost, as multiples of the chosen plan's cost.
  double fusing_everything = 1;
  double never_recomputing = 1;
};

// Decides, for each intermediate that several passes need, whether they compute it again or the first one stores it.
// The search is bounded, and its result never costs more than either extreme.
Choice choose_groups(const Graph& graph);

}  // namespace fanfold::fusion
