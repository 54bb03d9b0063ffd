#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "fusion/kernel.h"

namespace fanfold::jit {

// Compiles each kernel once. Any thread may call any method.
class KernelCache {
 public:
  // Called with no lock held, and for different kernels at the same time.
  using Compile = std::function<fusion::KernelFunction(const fusion::Kernel&)>;

  struct Counts {
    int compiled = 0;
    int reused = 0;  // includes those that waited
    int waiting = 0;
    double compile_seconds = 0;
  };

  explicit KernelCache(Compile compile) : compile_(std::move(compile)) {}

  // The process's own cache, which compiles with LLVM.
  static KernelCache& shared();

  // If another thread is compiling this kernel, waits for it. If that fails, each waiter gets the error as a JobError,
  // and the next call tries again.
  fusion::KernelFunction get(const fusion::Kernel& kernel);

  [[nodiscard]] Counts counts() const;

 private:
  struct Entry {
    std::condition_variable settled;
    fusion::KernelFunction function = nullptr;
    std::string failure;
  };

  Compile compile_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
  Counts counts_;
};

}  // namespace fanfold::jit
