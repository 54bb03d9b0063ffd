#pragma once

#include <string>

namespace fanfold::net {

// "0.1.0 (build 3fa9c2d417e0)". Messages hold values as they are in memory, so all ranks must have the same.
std::string build_identity();
// What stands for it in a library that joins a program's job, and so cannot be the same build.
std::string version_identity();

}  // namespace fanfold::net
