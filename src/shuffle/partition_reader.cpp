#include "shuffle/partition_reader.h"

#include <algorithm>
#include <utility>

#include "base/control_scope.h"
#include "base/memory.h"
#include "fanfold/trace.h"

namespace fanfold::shuffle {
namespace {

const trace::Name kSpillRun("spill", 0, "bytes");

constexpr std::size_t kUnsortedWindow = 256 * kKiB;
// One part in this many of the memory is for merging, and the rest for sorting.
constexpr std::size_t kMergeShare = 16;

}  // namespace

PartitionReader::PartitionReader(RecordLayout layout, std::optional<SortKey::Field> sort_by, std::size_t memory,
                                 std::string spill_folder, Device* sorts_on)
    : layout_(layout), memory_(memory), spill_folder_(std::move(spill_folder)), extents_(layout) {
  if (sort_by) sort_key_ = {layout, *sort_by};
  if (sort_by && sorts_on != nullptr) on_device_.emplace(*sorts_on, *sort_key_, memory - (memory / kMergeShare));
}

std::size_t PartitionReader::memory_for(std::uint64_t rows, std::uint64_t spilled_bytes, bool sorted) {
  if (!sorted) return kUnsortedWindow;
  return (((spilled_bytes + (rows * KeySorter::kBytesPerRecord)) / (kMergeShare - 1)) + 1) * kMergeShare;
}

void PartitionReader::open(std::vector<Extent> extents) {
  merger_.reset();
  run_file_.reset();
  hot_key_.reset();
  ready_ = sorted_ = {};
  if (sort_key_ && !on_device_) take_out_hot_key(extents);
  on_device_ ? on_device_->open(std::move(extents)) : extents_.open(std::move(extents));
  if (!sort_key_) return;
  const std::span<const Record> window = sort_window();
  if (on_device_ ? on_device_->at_end() : extents_.at_end()) {
    sorted_ = window;
  } else {
    merge_runs(window);
  }
}

void PartitionReader::take_out_hot_key(std::vector<Extent>& extents) {
  hot_key_ = HotKey::find(extents, *sort_key_);
  if (!hot_key_) return;
  // These keep what the last partition needed, which may be all the memory.
  extents_ = ExtentReader(layout_);
  sorter_ = KeySorter();
  extents = hot_key_->set_others_aside(memory_ / 2, spill_folder_);
  spilled_ += hot_key_->spilled();
}

std::span<const Record> PartitionReader::read_more() {
  throw_if_cancelled();
  if (sort_key_) return read_sorted();
  unsorted_.clear();
  for (Run run : extents_.next(std::min(memory_, kUnsortedWindow), sizeof(Record))) {
    for (; run.rows > 0; --run.rows, run.first = layout_.next(run.first)) unsorted_.push_back(run.first);
  }
  return unsorted_;
}

std::span<const Record> PartitionReader::read_sorted() {
  if (sorted_.empty() && merger_) sorted_ = merger_->next();
  if (hot_key_) {
    const auto rest = std::ranges::partition_point(sorted_, [&](Record each) { return hot_key_->comes_after(each); });
    const std::span<const Record> before(sorted_.begin(), rest);
    sorted_ = sorted_.subspan(before.size());
    if (!before.empty()) return before;
    if (const std::span<const Record> own = hot_key_->next(); !own.empty()) return own;
  }
  return std::exchange(sorted_, {});
}

std::span<const Record> PartitionReader::sort_window() {
  if (on_device_) return on_device_->next();
  const std::size_t memory = memory_ - (memory_ / kMergeShare) - (hot_key_ ? hot_key_->memory_held() : 0);
  return sorter_.sorted(extents_.next(memory, KeySorter::kBytesPerRecord), *sort_key_);
}

void PartitionReader::merge_runs(std::span<const Record> first_window) {
  run_file_ = std::make_unique<SpillFile>(spill_folder_);
  std::vector<Extent> runs;
  for (std::span<const Record> window = first_window; !window.empty(); window = sort_window()) {
    add_to_run(window, *run_file_, runs.emplace_back());
  }

  const std::size_t merge_memory = memory_ / kMergeShare;
  const std::size_t most_runs = std::max<std::size_t>(merge_memory / (16 * kKiB), 16);
  while (runs.size() > most_runs) {
    auto longer_file = std::make_unique<SpillFile>(spill_folder_);
    std::vector<Extent> longer_runs;
    for (std::size_t first = 0; first < runs.size(); first += most_runs) {
      RunMerger merger({&runs[first], std::min(most_runs, runs.size() - first)}, *sort_key_, merge_memory);
      Extent& run = longer_runs.emplace_back();
      for (auto records = merger.next(); !records.empty(); records = merger.next()) {
        add_to_run(records, *longer_file, run);
      }
    }
    runs = std::move(longer_runs);
    run_file_ = std::move(longer_file);
  }
  merger_.emplace(runs, *sort_key_, merge_memory);
}

void PartitionReader::add_to_run(std::span<const Record> records, SpillFile& file, Extent& run) {
  if (run.file == nullptr) {
    run = {.file = &file, .offset = file.size()};
    ++runs_merged_;
  }
  while (!records.empty()) {
    throw_if_cancelled();
    run_buffer_.clear();
    records = records.subspan(run_buffer_.append(records, layout_));
    const trace::Scope spilling(kSpillRun, std::ssize(run_buffer_.bytes()));
    file.append(run_buffer_.bytes());
    const Volume written{run_buffer_.bytes().size(), run_buffer_.records().size()};
    run.volume += written;
    spilled_ += written;
  }
}

}  // namespace fanfold::shuffle
