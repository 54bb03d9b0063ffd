#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/commands.h"

namespace fanfold::cli {

// What `fanfold pool` has told this process of the task that it is part of.
struct PoolTask {
  // Throws InputError for variables that make no sense.
  static std::optional<PoolTask> detect();

  [[nodiscard]] bool is_elastic() const { return fixed_ranks < ranks; }
  [[nodiscard]] bool is_surplus() const { return rank >= fixed_ranks; }

  // Has jobs keep their work for the task's next run, and take up that of its last.
  void prepare_for_restarts() const;
  // Replaces the defaults, which are 0, by the task's share.
  void limit(int& threads, std::uint64_t& memory) const;
  // A surplus task's whole part in an elastic job. It waits for the job as long as rank 0's task runs.
  [[nodiscard]] ExitStatus be_runner(int threads, const std::string& network) const;

  int rank;
  int ranks;
  int fixed_ranks;               // the first ones, which start and are stopped together
  bool is_alone_in_task = true;  // and not one of several ranks that the task has started
};

// For a job whose runners join without one: the place of its job file, and so of its resume record.
std::string job_file_of_task(const PoolTask& task);

}  // namespace fanfold::cli
