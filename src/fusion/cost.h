#pragma once

#include <span>

#include "fusion/group.h"

// The expected time of passes over data that does not fit in cache, where adding two cells takes 1.
namespace fanfold::fusion {

// Each group writes its results, and reads and computes at the same time, so the slower of those two counts.
double cost_of(const Graph& graph, std::span<const Group> groups);

// No plan that stores all that these groups do, and maybe more, costs less.
double least_cost(const Graph& graph, std::span<const Group> groups);

double write_cost(const Graph& graph, NodeId id);

}  // namespace fanfold::fusion
