#pragma once

#include <chrono>
#include <string_view>

#include "base/function_ref.h"
#include "dml/workspace.h"
#include "fanfold/run.h"
#include "jobs/host/eval_cache.h"
#include "runtime/executable.h"

namespace fanfold::jobs {

SourceFile script_of(const RunOptions& options);
// That of the options, or else one from the system's entropy.
std::uint64_t any_seed(const RunOptions& options);

// The compiled script of `fanfold run`.
class Script {
 public:
  Script(const RunOptions& options, dml::Library library, SourceFile source);

  // Calls `run`, which gives more lines for the statistics, and then reports what the options ask for, even if it
  // fails. `where` follows the number of threads.
  void run_and_report(const RunOptions& options, std::string_view where, FunctionRef<std::string()> run) const;

  [[nodiscard]] dml::Workspace& workspace() { return workspace_; }
  [[nodiscard]] const runtime::Executable& executable() const { return executable_; }
  [[nodiscard]] EvalCache& evaluated() { return evaluated_; }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point began_ = Clock::now();
  dml::Workspace workspace_;
  runtime::Executable executable_;
  Clock::time_point compiled_ = Clock::now();
  EvalCache evaluated_;
};

}  // namespace fanfold::jobs
