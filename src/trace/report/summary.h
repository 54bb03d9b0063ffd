#pragma once

#include <string>

#include "trace/report/metrics.h"

namespace fanfold::trace {

// Lines for a terminal, which are few however many ranks and names there are.
std::string summary_of(const Analysis& analysis);

}  // namespace fanfold::trace
