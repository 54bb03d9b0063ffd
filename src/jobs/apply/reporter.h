#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/progress.h"
#include "fanfold/apply.h"
#include "jobs/apply/input.h"
#include "jobs/apply/results.h"
#include "runtime/executable.h"

namespace fanfold::jobs {

// What a job tells its user: progress and warnings as it goes, and a report at the end. Only the job's own thread
// may use it, though any may use its Progress.
class Reporter {
 public:
  explicit Reporter(const ApplyOptions& options);

  [[nodiscard]] Progress& progress() { return progress_; }
  // Says each thing once.
  [[nodiscard]] const table::Warn& warn() const { return warn_; }
  // Names what the time since the last call went on.
  void end_phase(std::string_view name);

  [[nodiscard]] ApplyReport finish(const PartitionedInput& input, const ResultStore& results,
                                   const runtime::Executable& executable);

 private:
  using Clock = std::chrono::steady_clock;

  void warn_of_nulls_and_failures(const PartitionedInput& input, const ResultStore& results);
  [[nodiscard]] std::string statistics(const PartitionedInput& input, const ResultStore& results) const;

  const ApplyOptions& options_;
  Progress progress_;
  table::Warn warn_;
  ApplyReport report_;
  Clock::time_point phase_began_ = Clock::now();
  std::vector<std::pair<std::string_view, double>> phase_seconds_;
};

}  // namespace fanfold::jobs
