#pragma once

#include "fusion/kernel.h"
#include "jit/disk_cache.h"

namespace fanfold::jit {

// Machine code for this CPU, which stays loaded until the process ends. Calls on different threads run side by side.
fusion::KernelFunction compile_kernel(const fusion::Kernel& kernel);

// The same, by way of object code on disk. A process may get each kernel from one of these two only once.
fusion::KernelFunction compile_and_store_kernel(const fusion::Kernel& kernel, DiskCache& disk);
// Null unless this very build has stored the kernel, for this CPU and with this version of LLVM.
fusion::KernelFunction load_stored_kernel(const fusion::Kernel& kernel, const DiskCache& disk);

}  // namespace fanfold::jit
