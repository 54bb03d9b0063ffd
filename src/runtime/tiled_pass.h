#pragma once

#include "fusion/plan.h"

namespace fanfold::runtime {

// Runs a kernel that meets sparse matrices, on all threads. The kernel itself knows only dense rows: loops written by
// hand prepare each tile's operands for it, and take its outputs further. Any input may turn out to be stored otherwise
// than was planned. The arguments are as for KernelLauncher::launch.
void run_tiled_pass(const fusion::Step& step, fusion::KernelFunction function, Value* const* slots,
                    const Index* symbols, Index rows);

}  // namespace fanfold::runtime
