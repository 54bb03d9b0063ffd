#pragma once

#include <string>
#include <vector>

#include "trace/report/regions.h"

namespace fanfold::trace {

// What a process was doing when it was last seen, given its open regions, outermost first. There is a line for each
// thread and one for matched regions; threads that were in no region come last.
std::vector<std::string> describe_doing(const Trace& trace, const Process& process, const std::vector<Region>& open);

}  // namespace fanfold::trace
