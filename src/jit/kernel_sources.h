#pragma once

#include "jit/disk_cache.h"
#include "jit/kernel_cache.h"
#include "jit/kernel_sharing.h"

namespace fanfold::jit {

// A kernel from the cheapest place that has it: the disk, another rank, or the compiler. A process may ask for each
// kernel only once.
KernelCache::Made make_kernel(Blueprint kernel, const DiskCache::Settings& disk_settings);

// While it lives, this process shares kernels with the other ranks of `transport`, each of which is a process.
class SharedKernels {
 public:
  // Where ranks may be stopped without failing the job, none should be waited for long.
  static constexpr std::chrono::seconds kPatienceWithRunners{2};

  explicit SharedKernels(net::Transport& transport, std::chrono::seconds patience = std::chrono::seconds(30));
  ~SharedKernels();
  SharedKernels(const SharedKernels&) = delete;
  SharedKernels& operator=(const SharedKernels&) = delete;

 private:
  KernelSharing sharing_;
};

}  // namespace fanfold::jit
