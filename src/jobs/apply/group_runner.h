#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "base/progress.h"
#include "jobs/apply/call.h"
#include "jobs/apply/group_arguments.h"
#include "jobs/apply/long_rows.h"
#include "jobs/apply/results.h"
#include "jobs/host/job_host.h"
#include "runtime/machine.h"
#include "shuffle/grouper.h"
#include "shuffle/key_sorter.h"

namespace fanfold::jobs {

// What the threads of one rank share.
struct FoldJob {
  // Counts a group's failure. A strict job is cancelled, to end with the whole diagnostic.
  void fail_group(std::string_view key, Index rows, const std::string& summary, const std::string& diagnostic,
                  Tally& tally);
  [[nodiscard]] std::string whereabouts(std::string_view key, Index rows) const;

  const runtime::Executable& executable;
  const Call& call;
  const ApplyInput& input;
  const ApplyOptions& options;
  Progress& progress;
  Liaison& liaison;
  std::uint64_t seed;

  EvalCache evaluated{call.workspace(), options.fuse};
  std::atomic<bool>& cancelled = liaison.stopped();
  std::exception_ptr failure;  // set by the group that cancelled, if one did
};

// One thread's means of calling the function on a group.
class alignas(64) GroupRunner {
 public:
  // `fill_memory` is for the rows that fill a series' gaps.
  GroupRunner(FoldJob& job, std::size_t fill_memory);

  // Reorders the group's records. A failure becomes the group's result.
  void run(const shuffle::Group& group, ResultBuffer& results);

 private:
  using Records = std::span<const shuffle::Record>;

  std::span<shuffle::Record> rows_for_function(std::span<shuffle::Record> records);
  std::span<shuffle::Record> fail_unseen_levels(std::span<shuffle::Record> records, ResultBuffer& results);
  std::span<Value> call_function(std::span<Value> arguments, Index rows);
  void require_fit(const KeptValues& values, Index rows) const;
  [[nodiscard]] Index future_steps(const KeptValues& values, Index rows) const;
  void add_results(std::span<const Value> returned, Records steps, ResultBuffer& results);
  void fail_group(Records records, const std::string& summary, const std::string& diagnostic, ResultBuffer& results);

  FoldJob& job_;
  bool per_row_;
  std::optional<LongRows> long_rows_;
  std::string_view key_;  // of the group being run
  JobHost host_;
  Context context_;
  runtime::Machine machine_;
  shuffle::KeySorter sorter_;
  Design design_;
  std::optional<Series> series_;
  GroupArguments arguments_;
};

}  // namespace fanfold::jobs
