#pragma once

#include "jit/disk_cache.h"
#include "jit/kernel_cache.h"
#include "jit/kernel_sharing.h"

namespace fanfold::jit {

// A kernel from the cheapest place that has it: the disk, another rank, or the compiler. A process may ask for each
// kernel only once.
KernelCache::Made make_kernel(const fusion::Kernel& kernel, const DiskCache::Settings& disk_settings);

// While it lives, this process shares kernels with the other ranks of `transport`, each of which is a process.
class SharedKernels {
 public:
  explicit SharedKernels(net::Transport& transport);
  ~SharedKernels();
  SharedKernels(const SharedKernels&) = delete;
  SharedKernels& operator=(const SharedKernels&) = delete;

 private:
  KernelSharing sharing_;
};

}  // namespace fanfold::jit
