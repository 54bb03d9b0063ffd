#pragma once

#include <string>

namespace fanfold {

// Of the environment. Empty if it is not set.
std::string variable(const char* name);

// What errno means.
std::string last_error();

}  // namespace fanfold
