#pragma once

#include <chrono>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/progress.h"
#include "fanfold/table_job.h"
#include "jobs/common/ranks.h"
#include "shuffle/exchange.h"
#include "shuffle/partition_reader.h"
#include "table/scan/source.h"

namespace fanfold::jobs {

// What a rank tells its user: progress and warnings as it goes, and statistics at the end. Any thread may use it.
class Reporter {
 public:
  explicit Reporter(bool quiet);

  [[nodiscard]] Progress& progress() { return progress_; }
  // Says each thing once.
  [[nodiscard]] const table::Warn& warn() const { return warn_; }

  // Names what the time since the last call went on.
  void end_phase(std::string name);
  void add_spill(shuffle::Volume spilled, std::int64_t runs_merged = 0);
  void add_spill(const shuffle::PartitionReader& reader) { add_spill(reader.spilled(), reader.runs_merged()); }

  // Also advances the bar.
  void add_rows_read(std::int64_t rows);
  void add_rows_owned(const shuffle::ChunkStore& store);
  void add_traffic(shuffle::Traffic traffic);

  // These two are for the end of the job. TableRank describes the second.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] JobStatistics statistics(const JobRank& rank, std::span<const shuffle::Volume> partitions) const;

 private:
  using Clock = std::chrono::steady_clock;

  Progress progress_;
  table::Warn warn_;
  std::mutex mutex_;  // guards what follows
  std::vector<std::string> warnings_;
  JobStatistics statistics_;
  JobStatistics::OfRank own_;
  Clock::time_point phase_began_ = Clock::now();
};

}  // namespace fanfold::jobs
