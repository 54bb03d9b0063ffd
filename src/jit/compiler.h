#pragma once

#include "fusion/kernel.h"

namespace fanfold::jit {

// Machine code for this CPU, which stays loaded until the process ends. Calls on different threads run side by side.
fusion::KernelFunction compile_kernel(const fusion::Kernel& kernel);

}  // namespace fanfold::jit
