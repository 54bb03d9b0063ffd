#include "jobs/common/reporter.h"

#include <algorithm>

#include "base/control_scope.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/printable.h"
#include "jobs/common/agreement.h"
#include "net/wire.h"

namespace fanfold::jobs {
namespace {

void add(JobStatistics::Amount& amount, shuffle::Volume volume) {
  amount.rows += static_cast<std::int64_t>(volume.rows);
  amount.bytes += volume.bytes;
}

}  // namespace

Reporter::Reporter(bool quiet)
    : progress_(!quiet), warn_([this, quiet](const std::string& given) {
        const std::string warning = printable(given);
        const std::scoped_lock lock(mutex_);
        if (std::ranges::count(warnings_, warning) > 0) return;
        warnings_.push_back(warning);
        if (!quiet && !job_control().print) progress_.print_line("warning: " + warning);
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

void Reporter::add_rows_read(std::int64_t rows) {
  progress_.advance(rows);
  const std::scoped_lock lock(mutex_);
  own_.rows_read += rows;
}

void Reporter::add_rows_owned(const shuffle::ChunkStore& store) {
  const std::scoped_lock lock(mutex_);
  for (std::uint32_t partition = store.range().first; partition < store.range().end; ++partition) {
    own_.rows_owned += static_cast<std::int64_t>(store.volume(partition).rows);
  }
}

void Reporter::add_traffic(shuffle::Traffic traffic) {
  const std::scoped_lock lock(mutex_);
  own_.bytes_sent += traffic.sent;
  own_.bytes_received += traffic.received;
}

JobStatistics Reporter::statistics(const JobRank& rank, std::span<const shuffle::Volume> partitions) const {
  JobStatistics statistics{.partitions = std::ssize(partitions), .ranks = rank.all.ranks()};
  statistics.phase_seconds = statistics_.phase_seconds;
  std::vector<std::int64_t> sizes;
  for (const auto [bytes, rows] : partitions) {
    sizes.insert(sizes.end(), {static_cast<std::int64_t>(bytes), static_cast<std::int64_t>(rows)});
  }
  add_up(rank.all, sizes);
  for (std::int64_t partition = 0; partition < statistics.partitions; ++partition) {
    const JobStatistics::Amount size{sizes[(2 * partition) + 1], static_cast<std::uint64_t>(sizes[2 * partition])};
    add(statistics.shuffled, {size.bytes, static_cast<std::uint64_t>(size.rows)});
    if (size.rows <= statistics.largest.rows) continue;
    statistics.largest = size;
    statistics.largest_partition = partition;
  }

  JobStatistics::OfRank own = own_;
  own.peak_memory = peak_memory();
  const std::vector<net::Buffer> told = rank.all.all_gather(
      net::WireWriter().put(own).put(statistics_.spilled).put(statistics_.runs_merged).put(thread_count()).bytes());
  for (net::Rank from = 0; from < statistics.ranks; ++from) {
    net::WireReader reader(net::view_of(told[from]), from);
    const std::uint64_t peak = statistics.by_rank.emplace_back(reader.get<JobStatistics::OfRank>()).peak_memory;
    statistics.peak_memory =
        rank.ranks_in_process > 1 ? std::max(statistics.peak_memory, peak) : statistics.peak_memory + peak;
    const auto spilled = reader.get<JobStatistics::Amount>();
    add(statistics.spilled, {spilled.bytes, static_cast<std::uint64_t>(spilled.rows)});
    statistics.runs_merged += reader.get<std::int64_t>();
    statistics.threads += reader.get<int>();
  }
  return statistics;
}

}  // namespace fanfold::jobs
