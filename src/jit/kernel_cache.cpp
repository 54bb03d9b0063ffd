#include "jit/kernel_cache.h"

#include <chrono>

#include "base/error.h"
#include "fanfold/trace.h"
#include "jit/compiler.h"

namespace fanfold::jit {
namespace {

const trace::Name kCompile("compile");
const trace::Name kLoad("load kernel");
const trace::Name kWaitForCompile("wait for compile", FANFOLD_TRACE_WAITING);

}  // namespace

KernelCache& KernelCache::shared() {
  static const DiskCache::Settings settings = DiskCache::Settings::from_environment();
  // No folder is made until a kernel is needed.
  static constexpr auto kDisk = []() -> DiskCache& {
    static DiskCache disk(settings);
    return disk;
  };
  static KernelCache cache([](const fusion::Kernel& kernel) { return compile_and_store_kernel(kernel, kDisk()); },
                           [](const fusion::Kernel& kernel) { return load_stored_kernel(kernel, kDisk()); });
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
    bool was_loaded = false;
    try {
      if (load_) {
        const trace::Scope loading(kLoad);
        function = load_(kernel);
      }
      was_loaded = function != nullptr;
      if (!was_loaded) {
        const trace::Scope compiling(kCompile);
        function = compile_(kernel);
      }
    } catch (const std::exception& error) {
      failure = text("cannot compile a kernel: {}; --no-fuse runs without compiling", error.what());
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;

    lock.lock();
    entry->function = function;
    entry->failure = failure;
    entry->settled.notify_all();
    (was_loaded ? counts_.load_seconds : counts_.compile_seconds) += taken.count();
    if (function == nullptr) {
      entries_.erase(position);
    } else {
      ++(was_loaded ? counts_.loaded : counts_.compiled);
    }
  } else if (entry->function == nullptr) {
    const trace::Scope waiting(kWaitForCompile);
    ++counts_.waiting;
    entry->settled.wait(lock, [&] { return entry->function != nullptr || !entry->failure.empty(); });
    --counts_.waiting;
  }

  if (entry->function == nullptr) throw JobError(entry->failure);
  if (!is_first) ++counts_.reused;
  return entry->function;
}

KernelCache::Counts KernelCache::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

}  // namespace fanfold::jit
