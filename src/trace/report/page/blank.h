#pragma once

#include <string_view>

namespace fanfold::trace {

// page.html with its style and scripts, and without a trace.
std::string_view blank_page();

}  // namespace fanfold::trace
