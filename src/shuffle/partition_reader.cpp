#include "shuffle/partition_reader.h"

#include <algorithm>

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
  on_device_ ? on_device_->open(std::move(extents)) : extents_.open(std::move(extents));
  merger_.reset();
  run_file_.reset();
  ready_ = {};
  if (!sort_key_) return;
  const std::span<const Record> window = sort_window();
  if (on_device_ ? on_device_->at_end() : extents_.at_end()) {
    ready_ = window;
  } else {
    merge_runs(window);
  }
}

std::span<const Record> PartitionReader::read_more() {
  throw_if_cancelled();
  if (merger_) return merger_->next();
  unsorted_.clear();
  for (Run run : extents_.next(std::min(memory_, kUnsortedWindow), sizeof(Record))) {
    for (; run.rows > 0; --run.rows, run.first = layout_.next(run.first)) unsorted_.push_back(run.first);
  }
  return unsorted_;
}

std::span<const Record> PartitionReader::sort_window() {
  if (on_device_) return on_device_->next();
  return sorter_.sorted(extents_.next(memory_ - (memory_ / kMergeShare), KeySorter::kBytesPerRecord), *sort_key_);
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
