#include "jobs/common/reporter.h"

#include <algorithm>

#include "base/memory.h"
#include "base/parallel.h"

namespace fanfold::jobs {
namespace {

void add(JobStatistics::Amount& amount, shuffle::Volume volume) {
  amount.rows += static_cast<std::int64_t>(volume.rows);
  amount.bytes += volume.bytes;
}

}  // namespace

Reporter::Reporter(bool quiet)
    : progress_(!quiet), warn_([this, quiet](const std::string& warning) {
        const std::scoped_lock lock(mutex_);
        if (std::ranges::count(warnings_, warning) > 0) return;
        warnings_.push_back(warning);
        if (!quiet) progress_.print_line("warning: " + warning);
      }) {}

void Reporter::end_phase(std::string name) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> time = now - std::exchange(phase_began_, now);
  statistics_.phase_seconds.emplace_back(std::move(name), time.count());
}

void Reporter::add_spill(shuffle::Volume spilled, std::int64_t runs_merged) {
  const std::scoped_lock lock(mutex_);
  add(statistics_.spilled, spilled);
  statistics_.runs_merged += runs_merged;
}

JobStatistics Reporter::statistics(std::span<const shuffle::Volume> partitions, std::size_t memory_limit) const {
  JobStatistics statistics = statistics_;
  statistics.partitions = std::ssize(partitions);
  for (const shuffle::Volume volume : partitions) add(statistics.shuffled, volume);
  if (!partitions.empty()) {
    const auto largest = std::ranges::max_element(partitions, {}, &shuffle::Volume::rows);
    statistics.largest_partition = largest - partitions.begin();
    add(statistics.largest, *largest);
  }
  statistics.threads = thread_count();
  statistics.memory_limit = memory_limit;
  statistics.peak_memory = peak_memory();
  return statistics;
}

}  // namespace fanfold::jobs
