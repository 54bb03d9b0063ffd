#pragma once

#include <string>

namespace fanfold {

// Whether `path` is `place` or below it, once links are followed. Neither need exist.
bool lies_within(const std::string& path, const std::string& place);

}  // namespace fanfold
