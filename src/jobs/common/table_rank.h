#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "jobs/common/budget.h"
#include "jobs/common/liaison.h"
#include "jobs/common/reporter.h"
#include "table/scan/dataset.h"

namespace fanfold::jobs {

struct OutputOwner;
class OpenedInputs;

// What each rank of a job that shuffles a table starts with.
class TableRank final : public table::Crew {
 public:
  using Insert = FunctionRef<void(std::int64_t first_row, const arrow::ArrayVector& columns, int worker)>;

  TableRank(const JobRank& rank, const TableJobOptions& options, OutputOwner& owner, OpenedInputs& inputs);
  ~TableRank() override;

  [[nodiscard]] net::Collectives& all() const { return rank_.all; }
  [[nodiscard]] const JobRank& place() const { return rank_; }
  [[nodiscard]] bool is_root() const { return rank_.is_root(); }
  // Whether its report is the one that this process returns.
  [[nodiscard]] bool speaks_for_process() const { return is_root() || rank_.ranks_in_process == 1; }
  [[nodiscard]] bool spans_hosts() const { return rank_.ranks_on_host < ranks(); }
  [[nodiscard]] Reporter& reporter() { return reporter_; }
  [[nodiscard]] Liaison& liaison() { return liaison_; }
  [[nodiscard]] OutputOwner& owner() { return owner_; }

  [[nodiscard]] const Budget& budget() const { return budget_; }
  // For work that rank 0 does alone, when the other ranks of its process need nothing.
  [[nodiscard]] Budget budget_of_process() const { return budget_.with(budget_.memory * rank_.ranks_in_process); }
  // What shapes an output must be the same on all ranks, as these two are.
  [[nodiscard]] std::size_t memory_of_job() const { return memory_of_job_; }
  [[nodiscard]] std::size_t least_memory() const { return least_memory_; }

  [[nodiscard]] table::ScanOptions scan_options(const CsvOptions& csv);
  // Reads this rank's stretch of the scan, and shows the progress.
  void read_share(const table::Scan& scan, int readers, Insert insert);
  // Of the whole job, but without what came in and went out. All ranks call it at once, each with its own volumes.
  [[nodiscard]] JobStatistics statistics(std::span<const shuffle::Volume> partitions) const;

  [[nodiscard]] int rank() const override { return all().rank(); }
  [[nodiscard]] int ranks() const override { return all().ranks(); }
  std::vector<std::string> all_gather(std::string_view own) override;
  void require_same(const JobFacts& facts) override;
  table::InputFile open(const std::string& path, table::Spool& spool) override;
  void throw_if_stopped() override { liaison_.throw_if_stopped(); }

 private:
  const JobRank& rank_;
  OutputOwner& owner_;
  OpenedInputs& inputs_;
  Reporter reporter_;
  std::string device_kind_;
  std::unique_ptr<shuffle::Device> device_;
  Budget budget_;
  std::size_t memory_of_job_ = 0;
  std::size_t least_memory_;
  Liaison liaison_;
};

// Runs `job` as each rank that this process is, once all agree on `given`, the job's own options, and on the common
// ones. Bad input discards the finished partitions, unless they may be an earlier run's. Any other failure keeps them,
// and says so.
void run_table_job(const char* name, const TableJobOptions& options, int ranks, JobFacts given,
                   FunctionRef<void(TableRank&)> job);

}  // namespace fanfold::jobs
