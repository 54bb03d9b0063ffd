#pragma once

#include "fusion/kernel.h"
#include "jit/emitter.h"

// The body of a kernel's function, for each Kernel::Layout.
namespace fanfold::jit {

void emit_narrow(const fusion::Kernel& kernel, Emitter& emitter);
void emit_wide(const fusion::Kernel& kernel, Emitter& emitter);

}  // namespace fanfold::jit
