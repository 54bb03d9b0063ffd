#pragma once

#include "jit/emitter.h"
#include "jit/loop_kernel.h"

namespace fanfold::jit {

// The body of a loop's function. Needs an emitter with one lane.
void emit_loop(const LoopKernel& kernel, Emitter& emitter);

}  // namespace fanfold::jit
