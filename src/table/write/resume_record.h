#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "base/atomic_folder.h"
#include "base/job_facts.h"
#include "table/write/journal.h"

namespace fanfold::table {

// "--seed has changed from `1` to `2`", or empty if nothing has.
std::string first_change(const JobFacts& before, const JobFacts& now);

// Which partitions of an output are finished, in this run or in an earlier one. Destination describes the methods.
class ResumeRecord {
 public:
  // `folder` is null if the output is a single file.
  ResumeRecord(StagingFolder& staging, AtomicFolder* folder, std::string shown);
  // Removes the staging folder, unless it holds something to resume from.
  ~ResumeRecord();

  // Throws InputError if `resume` is set and the facts have changed. What it found is then left as it was.
  void begin(JobFacts facts, bool resume);

  [[nodiscard]] bool was_finished(std::uint32_t partition) const { return kept_.contains(partition); }
  [[nodiscard]] std::vector<SavedPartition> kept() const;
  [[nodiscard]] std::uint64_t kept_bytes() const;

  void save(std::uint32_t partition, std::span<const std::string_view> pieces);
  void mark_finished(std::uint32_t partition, std::span<const WrittenFile> files, const std::string& saved_in = "");

  void discard() noexcept;
  [[nodiscard]] std::string hint() const;

 private:
  void find_what_guests_saved();
  void drop_damaged_partitions();
  Journal& open_journal();

  StagingFolder& staging_;
  AtomicFolder* folder_;
  std::string shown_;
  Journal journal_;
  JobFacts facts_;
  bool has_begun_ = false;
  std::map<std::uint32_t, Journal::Partition> kept_;
  std::atomic<std::int64_t> finished_count_ = 0;
  std::mutex mutex_;
  bool has_journal_ = false;
};

}  // namespace fanfold::table
