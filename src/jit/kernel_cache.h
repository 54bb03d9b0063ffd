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
  // Likewise. It is tried first, and gives null if the kernel has to be compiled.
  using Load = Compile;

  struct Counts {
    int compiled = 0;
    int loaded = 0;
    int reused = 0;  // includes those that waited
    int waiting = 0;
    double compile_seconds = 0;
    double load_seconds = 0;
  };

  explicit KernelCache(Compile compile, Load load = nullptr) : compile_(std::move(compile)), load_(std::move(load)) {}

  // The process's own cache, which compiles with LLVM and keeps the code on disk. Throws InputError if the environment
  // gives that a bad size.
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
  Load load_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
  Counts counts_;
};

}  // namespace fanfold::jit
