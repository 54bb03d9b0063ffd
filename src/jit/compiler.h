#pragma once

#include <string>
#include <string_view>

#include "jit/blueprint.h"

// Calls on different threads run side by side. Code that is loaded stays until the process ends.
namespace fanfold::jit {

// All that a kernel's object code depends on: the kernel, this build, LLVM's version and the CPU. Empty if this build
// cannot be told from others, in which case its code must not leave the process.
std::string object_key(Blueprint kernel);

// `key` is the kernel's object_key, and not empty.
std::string compile_object(Blueprint kernel, const std::string& key);
// A process may load each key only once.
fusion::KernelFunction load_object(std::string_view object, const std::string& key);

// Both steps, for code that stays in the process.
fusion::KernelFunction compile_kernel(Blueprint kernel);

}  // namespace fanfold::jit
