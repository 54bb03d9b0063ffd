#include "checks.h"

namespace fanfold::gpu_check {

const bool kIsOnGpu = false;

std::unique_ptr<Runtime> open_runtime() { return open_host_twin(); }

}  // namespace fanfold::gpu_check
