#include "shuffle/device/module.h"

const fanfold::shuffle::device::Module* fanfold_cuda_module() {
  using namespace fanfold::shuffle::device;
  static const Module module{Module::kVersion, count_cuda_gpus, open_cuda_gpu, thrust_algorithms};
  return &module;
}
