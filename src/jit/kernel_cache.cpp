#include "jit/kernel_cache.h"

#include <chrono>

#include "base/error.h"
#include "jit/compiler.h"

namespace fanfold::jit {

KernelCache& KernelCache::shared() {
  static KernelCache cache(compile_kernel);
  return cache;
}

fusion::KernelFunction KernelCache::get(const fusion::Kernel& kernel) {
  const std::string key = kernel.key();
  std::unique_lock lock(mutex_);
  const auto [position, is_first] = entries_.try_emplace(key, std::make_shared<Entry>());
  const std::shared_ptr<Entry> entry = position->second;

  if (is_first) {
    lock.unlock();
    const auto began = std::chrono::steady_clock::now();
    fusion::KernelFunction function = nullptr;
    std::string failure;
    try {
      function = compile_(kernel);
    } catch (const std::exception& error) {
      failure = text("cannot compile a kernel: {}; --no-fuse runs without compiling", error.what());
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;

    lock.lock();
    entry->function = function;
    entry->failure = failure;
    entry->settled.notify_all();
    counts_.compile_seconds += taken.count();
    if (function == nullptr) entries_.erase(position);
  } else {
    ++counts_.waiting;
    entry->settled.wait(lock, [&] { return entry->function != nullptr || !entry->failure.empty(); });
    --counts_.waiting;
  }

  if (entry->function == nullptr) throw JobError(entry->failure);
  ++(is_first ? counts_.compiled : counts_.reused);
  return entry->function;
}

KernelCache::Counts KernelCache::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

}  // namespace fanfold::jit
