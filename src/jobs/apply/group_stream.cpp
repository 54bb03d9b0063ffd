#include "jobs/apply/group_stream.h"

#include <algorithm>
#include <optional>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"
#include "jobs/apply/group_costs.h"

namespace fanfold::jobs {
namespace {

using shuffle::Record;
using shuffle::Volume;

class GroupStream {
 public:
  GroupStream(shuffle::PartitionReader& reader, const Budget& budget, FoldJob& job, ResultBuffer& results,
              FunctionRef<void(std::span<const shuffle::Run>)> run_groups)
      : reader_(reader), budget_(budget), job_(job), results_(results), run_groups_(run_groups), costs_(job.input) {
    // Growing would hold two copies, and only what is filled takes up memory.
    records_.reserve(budget.memory);
  }

  bool run() {
    const std::size_t enough = std::min(budget_.memory / 4, 16 * kMiB);
    while (!reader_.peek().empty() && !job_.cancelled) {
      key_ = reader_.layout().key(reader_.peek().front());
      read_group();
      if (whole_cost() >= enough) run_whole_groups();
    }
    run_whole_groups();
    return all_fitted_;
  }

 private:
  [[nodiscard]] std::size_t cost_of(Volume volume) const { return volume.bytes + (volume.rows * costs_.per_row); }
  [[nodiscard]] std::size_t whole_cost() const { return cost_of(whole_) + (whole_groups_ * GroupCosts::kPerGroup); }

  // Empty at the end of the group.
  std::string_view peek_record() {
    if (reader_.peek().empty()) return {};
    const Record record = reader_.peek().front();
    return reader_.layout().key(record) == key_ ? std::string_view(record, reader_.layout().next(record)) : "";
  }

  void read_group() {
    Volume group;
    for (std::string_view record = peek_record(); !record.empty(); reader_.skip(1), record = peek_record()) {
      const std::size_t cost = cost_of(group) + cost_of({record.size(), 1});
      if (whole_cost() + cost > budget_.memory) run_whole_groups();
      if (cost > budget_.memory) return fail_group(group);
      records_.resize(records_.size() + record.size());
      std::ranges::copy(record, records_.end() - std::ssize(record));
      group += {record.size(), 1};
    }
    whole_ += group;
    ++whole_groups_;
  }

  // What has been read of the next group moves to the front.
  void run_whole_groups() {
    if (whole_groups_ == 0) return;
    const shuffle::Run run{records_.data(), whole_.rows};
    run_groups_({&run, 1});
    records_.erase(records_.begin(), records_.begin() + static_cast<std::ptrdiff_t>(whole_.bytes));
    whole_ = {};
    whole_groups_ = 0;
  }

  // The message needs the group's size, so until that is known the rows that must show it wait on disk.
  void fail_group(Volume group) {
    constexpr std::size_t kRowsAtOnce = 4096;
    all_fitted_ = false;
    std::optional<SpillFile> waiting;
    if (!job_.options.per_row.empty()) waiting.emplace(budget_.spill_folder);
    std::vector<std::uint64_t> numbers;
    const auto numbers_as_bytes = [&] {
      return std::span(reinterpret_cast<char*>(numbers.data()), 8 * numbers.size());
    };
    const auto set_numbers_aside = [&] {
      if (waiting) waiting->append({numbers_as_bytes().data(), numbers_as_bytes().size()});
      numbers.clear();
    };
    Index rows = 0;
    bool is_in_input = false;
    const auto count = [&](Record record) {
      if (job_.input.is_from_side(record)) return;
      is_in_input = true;
      if (job_.input.drops_rows() && job_.input.tag(record).dropped != 0) return;
      ++rows;
      if (waiting) numbers.push_back(job_.input.tag(record).row);
      if (numbers.size() == kRowsAtOnce) set_numbers_aside();
    };
    Record held = records_.data();
    for (std::size_t row = 0; row < group.rows; ++row, held = reader_.layout().next(held)) count(held);
    records_.clear();
    for (std::string_view record = peek_record(); !record.empty(); reader_.skip(1), record = peek_record()) {
      count(record.begin());
      group += {record.size(), 1};
    }
    set_numbers_aside();
    job_.progress.advance(static_cast<std::int64_t>(group.rows));
    if (!is_in_input) return;

    const std::string error = text("the group's {} need {}, and --memory leaves {} for a group; raise it",
                                   counted(static_cast<std::int64_t>(group.rows), "row"), size_text(cost_of(group)),
                                   size_text(budget_.memory));
    job_.fail_group(key_, rows, error, error, results_.tally);
    if (!waiting) return results_.add_failed_group(key_, rows, error);
    for (std::size_t first = 0; std::cmp_less(first, rows); first += kRowsAtOnce) {
      numbers.resize(std::min(kRowsAtOnce, rows - first));
      waiting->read(8 * first, numbers_as_bytes());
      for (const std::uint64_t row : numbers) results_.add_row(row, Failure{error});
    }
  }

  shuffle::PartitionReader& reader_;
  const Budget& budget_;
  FoldJob& job_;
  ResultBuffer& results_;
  FunctionRef<void(std::span<const shuffle::Run>)> run_groups_;
  GroupCosts costs_;

  std::string key_;            // of the group being read
  LargeVector<char> records_;  // the whole groups, and then that one
  Volume whole_;
  std::size_t whole_groups_ = 0;
  bool all_fitted_ = true;
};

}  // namespace

bool stream_groups(shuffle::PartitionReader& reader, const Budget& budget, FoldJob& job, ResultBuffer& results,
                   FunctionRef<void(std::span<const shuffle::Run>)> run_groups) {
  return GroupStream(reader, budget, job, results, run_groups).run();
}

}  // namespace fanfold::jobs
