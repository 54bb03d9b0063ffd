#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <string>
#include <vector>

#include "base/progress.h"
#include "jobs/apply/call.h"
#include "jobs/apply/input.h"
#include "jobs/apply/results.h"
#include "runtime/machine.h"
#include "shuffle/grouper.h"
#include "shuffle/key_sorter.h"

namespace fanfold::jobs {

// What the threads of one job share.
struct FoldJob {
  const runtime::Executable& executable;
  const Call& call;
  const PartitionedInput& input;
  const ApplyOptions& options;
  Progress& progress;
  std::uint64_t seed;
  std::span<RowPlace> places;  // empty unless values are returned per row

  std::atomic<bool> cancelled = false;
  std::exception_ptr failure;  // set by whoever cancelled
};

// One thread's means of calling the function on a group, and the results that it has had.
class alignas(64) GroupRunner {
 public:
  explicit GroupRunner(FoldJob& job);

  // Reorders the group's records. A failure becomes the group's result or, in a strict job, cancels the job.
  void run(const shuffle::Group& group);

  [[nodiscard]] ResultStore& results() { return results_; }

 private:
  std::span<shuffle::Record> rows_for_function(std::span<shuffle::Record> records);
  const GroupResult* call_function(std::span<const shuffle::Record> records);
  [[nodiscard]] std::string fault_in(std::span<const Value> values, Index rows) const;
  [[nodiscard]] std::string whereabouts(Index rows) const;
  const GroupResult* fail_group(Index rows, const std::string& summary, const std::string& diagnostic);

  FoldJob& job_;
  std::string_view key_;  // of the group being run
  Context context_;
  runtime::Machine machine_;
  shuffle::KeySorter sorter_;
  std::vector<Value> arguments_;
  ResultStore results_;
};

}  // namespace fanfold::jobs
