#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "jit/blueprint.h"

namespace fanfold::jit {

// Compiles each kernel once. Any thread may call any method.
class KernelCache {
 public:
  enum class Source : std::uint8_t { compiler, disk, rank };
  struct Made {
    fusion::KernelFunction function = nullptr;
    Source source = Source::compiler;
  };
  // Called with no lock held, and for different kernels at the same time.
  using Make = std::function<Made(Blueprint)>;

  struct Counts {
    int compiled = 0;
    int loaded = 0;
    int received = 0;
    int reused = 0;  // includes those that waited
    int waiting = 0;
    double compile_seconds = 0;
    double load_seconds = 0;
  };

  explicit KernelCache(Make make) : make_(std::move(make)) {}

  // The process's own cache, which compiles with LLVM and keeps the code on disk. Throws InputError if the environment
  // gives that a bad size.
  static KernelCache& shared();

  // If another thread is compiling this kernel, waits for it. If that fails, each waiter gets the error as a JobError,
  // and the next call tries again.
  fusion::KernelFunction get(Blueprint kernel);

  [[nodiscard]] Counts counts() const;
  // Of the kernels that it holds.
  [[nodiscard]] std::vector<std::string> keys() const;

 private:
  struct Entry {
    std::condition_variable settled;
    fusion::KernelFunction function = nullptr;
    std::string failure;
  };

  void count(Source source, double seconds);

  Make make_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
  Counts counts_;
};

}  // namespace fanfold::jit
