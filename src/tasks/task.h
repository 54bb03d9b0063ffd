#pragma once

#include <cstdint>
#include <string>

namespace fanfold::tasks {

// Never used for two tasks of one job.
using TaskId = std::uint64_t;

// A task may run more than once, so its result must follow from its id alone.
struct Task {
  TaskId id = 0;
  std::string description;
};

}  // namespace fanfold::tasks
