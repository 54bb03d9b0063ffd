#pragma once

#include <string>
#include <string_view>

#include "trace/report/metrics.h"

namespace fanfold::trace {

// All the metrics, as one JSON object.
std::string json_of(const Analysis& analysis);

// With its quotes.
std::string json_string(std::string_view text);

}  // namespace fanfold::trace
