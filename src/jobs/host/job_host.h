#pragma once

#include <chrono>
#include <span>

#include "jobs/host/eval_cache.h"
#include "matrix/host.h"
#include "runtime/machine.h"

namespace fanfold::jobs {

// The Host of `run` and `apply`. Each `eval` runs on a machine of its own, under a host that knows its arguments.
class JobHost final : public Host {
 public:
  // `limits` are those of the machine that runs the job's program.
  JobHost(EvalCache& cache, runtime::Limits limits) : cache_(&cache), limits_(limits) {}

  Value call(const NamedFunction& function, List arguments, Context& context) const override;
  [[nodiscard]] Value argument(std::size_t position) const override { return arguments_[position]; }

  // parquet_matrix.cpp
  [[nodiscard]] Matrix read_parquet(std::span<const std::string> files, ChooseRows choose) const override;
  void write_parquet(const files::RowBatches& matrix, AtomicFile& file) const override;

 private:
  Value run_nested(const runtime::Executable& program, std::span<const Value> arguments, Context& context) const;

  EvalCache* cache_;
  runtime::Limits limits_;
  // Of the `eval` that this host serves, if any.
  std::span<const Value> arguments_;
  int depth_ = 0;
  std::chrono::steady_clock::time_point outermost_began_;
};

}  // namespace fanfold::jobs
