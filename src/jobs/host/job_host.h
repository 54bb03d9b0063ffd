#pragma once

#include <chrono>
#include <span>

#include "jobs/host/eval_cache.h"
#include "matrix/files/write_watcher.h"
#include "matrix/host.h"
#include "runtime/machine.h"

namespace fanfold::jobs {

// The Host of `run` and `apply`. Each `eval` runs on a machine of its own, under a host that knows its arguments.
class JobHost final : public Host, public files::WriteWatcher {
 public:
  // `limits` are those of the machine that runs the job's program.
  JobHost(EvalCache& cache, runtime::Limits limits, const files::WriteWatcher* watcher = nullptr)
      : cache_(&cache), limits_(limits), watcher_(watcher) {}

  Value call(const NamedFunction& function, List arguments, Context& context) const override;
  [[nodiscard]] Value argument(std::size_t position) const override { return arguments_[position]; }

  void will_publish(const std::string& path) const override {
    if (watcher_ != nullptr) watcher_->will_publish(path);
  }

  // parquet_matrix.cpp
  [[nodiscard]] Matrix read_parquet(std::span<const std::string> files, ChooseRows choose) const override;
  void write_parquet(const files::RowBatches& matrix, AtomicFile& file) const override;

 private:
  Value run_nested(const runtime::Executable& program, std::span<const Value> arguments, Context& context) const;

  EvalCache* cache_;
  runtime::Limits limits_;
  const files::WriteWatcher* watcher_;
  // Of the `eval` that this host serves, if any.
  std::span<const Value> arguments_;
  int depth_ = 0;
  std::chrono::steady_clock::time_point outermost_began_;
};

}  // namespace fanfold::jobs
