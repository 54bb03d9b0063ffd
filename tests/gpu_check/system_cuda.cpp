#include "checks.h"

namespace fanfold::gpu_check {

const bool kIsOnGpu = true;

std::unique_ptr<Runtime> open_runtime() {
  try {
    count_cuda_gpus();
  } catch (const Failure& failure) {
    throw Failure(std::string("no GPU, so nothing was checked: ") + failure.what() +
                  ". `make gpu-check SYSTEM=host` checks the same code on the host");
  }
  return open_cuda_gpu(0);
}

}  // namespace fanfold::gpu_check
