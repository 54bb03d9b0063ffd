#pragma once

#include <string>
#include <vector>

#include "trace/report/metrics.h"

// Ranks and regions that took far longer than their peers.
namespace fanfold::trace {

struct Straggler {
  double excess;  // in seconds
  std::string clause;
};

std::vector<Straggler> overworked_ranks(const Trace& trace, const Metrics& metrics);
std::vector<Straggler> late_ranks(const Trace& trace, const Metrics& metrics);
// At most one for each name and role, and none that lies within another.
std::vector<Straggler> long_regions(const Analysis& analysis);

}  // namespace fanfold::trace
