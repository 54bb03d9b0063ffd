#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "trace/read/trace.h"

namespace fanfold::trace {

// Visits the events of several threads by time. Each thread's keep their order; where threads tie, an end comes last.
void in_time_order(std::vector<std::span<const Event>> threads,
                   FunctionRef<void(const Event& event, std::uint32_t thread)> visit);

}  // namespace fanfold::trace
