#pragma once

#include <string>

#include "fusion/kernel.h"
#include "jit/loop_kernel.h"

namespace fanfold::jit {

// Refers to what is to be compiled: a pass over rows or a loop, of which the other is null.
struct Blueprint {
  Blueprint(const fusion::Kernel& kernel) : pass(&kernel) {}
  Blueprint(const LoopKernel& kernel) : loop(&kernel) {}

  [[nodiscard]] std::string key() const { return pass != nullptr ? pass->key() : loop->key(); }

  const fusion::Kernel* pass = nullptr;
  const LoopKernel* loop = nullptr;
};

}  // namespace fanfold::jit
