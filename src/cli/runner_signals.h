#pragma once

#include <atomic>

namespace fanfold::cli {

// From now on, SIGTERM or SIGINT sets the result. A second of the same kind ends the process.
const std::atomic<bool>& leave_on_signals();

}  // namespace fanfold::cli
