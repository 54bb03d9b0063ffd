#pragma once

#include <string>

#include "trace/report/metrics.h"

namespace fanfold::trace {

// One HTML page that needs no other file and no network.
std::string page_of(const Analysis& analysis);

}  // namespace fanfold::trace
