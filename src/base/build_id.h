#pragma once

#include <string>

namespace fanfold {

// The linker's hash of the program or library that this code is part of, in hexadecimal. Empty if it recorded none.
std::string build_id();

}  // namespace fanfold
