#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jobs/common/table_rank.h"
#include "table/write/destination.h"

namespace fanfold::jobs {

// Rank 0's hold on the output. It outlives the ranks, because what becomes of the output depends on their first
// failure.
struct OutputOwner {
  // From another rank's RankDestination.
  void take_note(net::WireReader& note);

  std::optional<table::Destination> destination;
  std::atomic<bool> has_guests = false;
  std::atomic<bool> is_abandoned = false;
};

// A table::Destination, which describes the methods, as one rank sees it. Rank 0 has the real one, with the lock and
// the resume record. The others are its guests: they write parts and what they save into a folder of this run's own,
// and tell rank 0, which moves the parts into place and records them. With a receiver there is no real one, and the
// form is that of a folder or a stream.
class RankDestination : public table::OutputForm {
 public:
  // All ranks call these two at once. begin() first makes sure that they have the same facts.
  RankDestination(TableRank& rank, const TableJobOptions& options, bool partitioned);
  [[nodiscard]] std::optional<std::string> begin(const JobFacts& facts);

  // Whether each part has a writer of its own, from open_part(). If not, a rank's parts take turns at open_whole()'s.
  [[nodiscard]] bool has_part_files() const { return is_folder() && receiver_ == nullptr; }
  // Ranks in one process share a receiver, which must get the parts in order.
  [[nodiscard]] bool all_to_first_rank() const {
    return !is_folder() || (receiver_ != nullptr && rank_.place().ranks_in_process > 1);
  }

  // Which of the partitions an earlier run finished, or nothing if none.
  [[nodiscard]] std::vector<bool> finished_earlier(std::uint32_t partitions) const;
  // Of this rank's share of those.
  void replay(table::Replay consume) const;

  void save(std::uint32_t partition, std::span<const std::string_view> pieces);
  void mark_finished(std::uint32_t partition, std::span<const table::WrittenFile> files = {});
  [[nodiscard]] table::TableWriter open_part(const std::string& stem, const table::TableLayout& layout,
                                             std::int64_t rows);
  // For a rank that has any `parts`.
  [[nodiscard]] table::TableWriter open_whole(const table::TableLayout& layout, std::int64_t rows,
                                              shuffle::PartitionRange parts);

  // For a failure that resuming could not cure, which the caller then throws: has all that the job left removed.
  void abandon();
  // For a job that could not be resumed whatever its failure, to the same effect.
  void forgo_resuming();
  // All ranks call these two at once.
  void publish(std::string_view summary);
  [[nodiscard]] std::uint64_t bytes_written() const;

 private:
  void move_in_as_guest();

  TableRank& rank_;
  const TableReceiver* receiver_ = nullptr;
  table::Destination* own_ = nullptr;  // on rank 0
  std::vector<table::SavedPartition> kept_;
  std::string guest_folder_;
  std::optional<table::Journal> journal_;  // a guest's, unless the output is a stream
  std::atomic<std::uint64_t> parts_opened_ = 0;
};

}  // namespace fanfold::jobs
