#pragma once

#include <cstddef>
#include <memory>

#include "shuffle/device/algorithms.h"
#include "shuffle/device/runtime.h"

namespace fanfold::shuffle::device {

// What libfanfold_cuda.so gives the program that loads it.
struct Module {
  // Changes with any interface in this folder, so that a module of another build is refused.
  static constexpr std::size_t kVersion = (std::size_t{1} << 32) + (sizeof(Batch) << 16) + sizeof(Column);

  std::size_t version;
  int (*count_gpus)();
  std::unique_ptr<Runtime> (*open)(int number);
  const Algorithms& (*algorithms)();
};

}  // namespace fanfold::shuffle::device

extern "C" [[gnu::visibility("default")]] const fanfold::shuffle::device::Module* fanfold_cuda_module();
