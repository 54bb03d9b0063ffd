#include "jit/kernel_sources.h"

#include <mutex>
#include <shared_mutex>

#include "fanfold/trace.h"
#include "jit/compiler.h"

namespace fanfold::jit {
namespace {

using Source = KernelCache::Source;

const trace::Name kCompile("compile");
const trace::Name kLoad("load kernel");

// Held for reading while the sharing is in use, since another job's thread may be the user.
std::shared_mutex sharing_mutex;
KernelSharing* sharing = nullptr;

fusion::KernelFunction load(std::string_view object, const std::string& key) {
  const trace::Scope loading(kLoad);
  return load_object(object, key);
}

}  // namespace

KernelCache::Made make_kernel(Blueprint kernel, const DiskCache::Settings& disk_settings) {
  // No folder is made until a kernel is needed.
  static DiskCache disk(disk_settings);
  const std::string key = object_key(kernel);
  if (key.empty()) {
    const trace::Scope compiling(kCompile);
    return {compile_kernel(kernel), Source::compiler};
  }
  if (const std::optional<std::string> stored = disk.find(key)) return {load(*stored, key), Source::disk};

  Source source = Source::rank;
  const auto compile = [&] {
    const trace::Scope compiling(kCompile);
    source = Source::compiler;
    return compile_object(kernel, key);
  };
  const std::shared_lock lock(sharing_mutex);
  const std::string object = sharing != nullptr ? sharing->object_for(digest(key), compile) : compile();
  const fusion::KernelFunction function = load(object, key);
  // Code from another rank is trusted for this job only.
  if (source == Source::compiler) disk.store(key, object);
  return {function, source};
}

SharedKernels::SharedKernels(net::Transport& transport, std::chrono::seconds patience) : sharing_(transport, patience) {
  const std::scoped_lock lock(sharing_mutex);
  if (sharing == nullptr) sharing = &sharing_;
}

SharedKernels::~SharedKernels() {
  const std::scoped_lock lock(sharing_mutex);
  if (sharing == &sharing_) sharing = nullptr;
}

}  // namespace fanfold::jit
