#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fanfold {

// The folders whose limits on `controller` ("cpu" or "memory") bind this process: its cgroup's and all above it.
std::vector<std::string> cgroup_folders(std::string_view controller);

}  // namespace fanfold
