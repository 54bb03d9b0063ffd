#include "jit/kernel_cache.h"

#include <chrono>

#include "base/error.h"
#include "fanfold/trace.h"
#include "jit/kernel_sources.h"

namespace fanfold::jit {
namespace {

const trace::Name kWaitForCompile("wait for compile", FANFOLD_TRACE_WAITING);

}  // namespace

KernelCache& KernelCache::shared() {
  static const DiskCache::Settings settings = DiskCache::Settings::from_environment();
  static KernelCache cache([](Blueprint kernel) { return make_kernel(kernel, settings); });
  return cache;
}

fusion::KernelFunction KernelCache::get(Blueprint kernel) {
  const std::string key = kernel.key();
  std::unique_lock lock(mutex_);
  const auto [position, is_first] = entries_.try_emplace(key, std::make_shared<Entry>());
  const std::shared_ptr<Entry> entry = position->second;

  if (is_first) {
    lock.unlock();
    const auto began = std::chrono::steady_clock::now();
    Made made;
    std::string failure;
    try {
      made = make_(kernel);
    } catch (const std::exception& error) {
      failure = text("cannot compile a kernel: {}; --no-fuse runs without compiling", error.what());
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;

    lock.lock();
    entry->function = made.function;
    entry->failure = failure;
    entry->settled.notify_all();
    if (made.function == nullptr) {
      entries_.erase(position);
    } else {
      count(made.source, taken.count());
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

void KernelCache::count(Source source, double seconds) {
  if (source == Source::rank) {
    ++counts_.received;
    return;
  }
  ++(source == Source::disk ? counts_.loaded : counts_.compiled);
  (source == Source::disk ? counts_.load_seconds : counts_.compile_seconds) += seconds;
}

std::vector<std::string> KernelCache::keys() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> all;
  all.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) all.push_back(key);
  return all;
}

KernelCache::Counts KernelCache::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

}  // namespace fanfold::jit
