#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/job_facts.h"
#include "jobs/ensemble/filter.h"
#include "table/write/checksum.h"

namespace fanfold::jobs {

// All that the root knows between two cycles.
struct FilterState {
  StateShape shape;
  Batching batching;
  Estimates estimates;
  std::vector<std::int32_t> ancestors;  // of the next cycle's members, rising
};

// The root's files in the state folder; docs/ensemble.md has their format.
class Checkpoint {
 public:
  // Touches nothing.
  Checkpoint(std::string folder, const JobFacts& facts);

  [[nodiscard]] bool exists() const;
  // Whether this task has made it, before the pool started it again.
  [[nodiscard]] bool is_own() const;
  // Throws InputError if it is damaged, or was made with other facts.
  FilterState load();
  // A kill, and if it `syncs` a power cut, leaves this one or the last. The estimates may only have grown since. Throws
  // JobError.
  void save(const FilterState& state, bool syncs);
  void remove() noexcept;
  // Also forgets what a load() has read.
  void start_afresh();

  // Throws the InputError that says why the job cannot be resumed.
  [[noreturn]] void refuse(std::string_view why) const;

  // Tells this run's states from those that an abandoned run's runners may still be writing. It survives resuming.
  [[nodiscard]] std::uint64_t run() const { return run_; }
  [[nodiscard]] std::int64_t cycles() const { return cycles_; }

 private:
  [[nodiscard]] std::string path_of(std::string_view name) const;
  void load_estimates(Estimates& estimates, std::int64_t cycles);
  void append_estimates(const Estimates& estimates, bool syncs);
  void replace(std::string_view content, bool syncs) const;

  std::string folder_;
  JobFacts facts_;
  std::uint64_t run_;
  std::int64_t cycles_ = 0;
  Descriptor estimates_;
  table::Checksum estimates_checksum_;
};

}  // namespace fanfold::jobs
