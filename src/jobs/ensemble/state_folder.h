#pragma once

#include <optional>
#include <string>

#include "base/descriptor.h"
#include "jobs/ensemble/checkpoint.h"

namespace fanfold::jobs {

// Where an ensemble keeps its checkpoint and its members' states, locked against other jobs. Only names that start with
// `ensemble.` are ever touched, so it may be a folder that holds other things.
class StateFolder {
 public:
  enum class Outlives : std::uint8_t { nothing, kill, power_cut };

  // ".estimate.csv.states"
  static std::string beside(const std::string& output);
  // For a job with no output file: a new name in the working folder, which other hosts are likelier to share than /tmp.
  static std::string temporary();

  // Creates it. Throws InputError if it cannot, or if another job has it.
  StateFolder(std::string path, Outlives outlives, const JobFacts& facts);
  // Removes it, unless there is something to resume from.
  ~StateFolder();

  // Call it once. Without `resume`, or if there is no checkpoint, it discards what an earlier run left.
  std::optional<FilterState> begin(bool resume);
  // The absolute path at which runners store states.
  [[nodiscard]] std::string states() const;
  [[nodiscard]] std::uint64_t run() const { return checkpoint_.run(); }
  // Also removes the states that are then of no more use.
  void save(const FilterState& state);
  // For a job that is done.
  void discard() noexcept { checkpoint_.remove(); }

  // "3 finished cycles are kept in ...", or empty.
  [[nodiscard]] std::string resume_hint() const;

 private:
  FilterState load();
  void remove_states(const std::string& except) const noexcept;

  std::string path_;
  Outlives outlives_;
  Descriptor lock_;
  Checkpoint checkpoint_;
};

}  // namespace fanfold::jobs
