#include "shuffle/run_merger.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/memory.h"

namespace fanfold::shuffle {
namespace {

constexpr std::size_t kMostMergedAtOnce = 4096;

bool comes_after(std::string_view left_key, const void* left_run, std::string_view right_key, const void* right_run) {
  const int order = left_key.compare(right_key);
  return order != 0 ? order > 0 : std::greater()(left_run, right_run);
}

constexpr auto kLater = [](const auto* left, const auto* right) {
  return comes_after(left->key, left, right->key, right);
};

}  // namespace

RunMerger::RunMerger(std::span<const Extent> runs, const SortKey& key, std::size_t memory)
    : key_(key), buffer_bytes_(std::clamp(memory / runs.size(), 4 * kKiB, 128 * kKiB)) {
  cursors_.reserve(runs.size());
  for (const Extent& run : runs) {
    cursors_.push_back({ExtentReader(key.layout)});
    cursors_.back().reader.open({run});
    refill(cursors_.back());
  }
}

void RunMerger::refill(Cursor& cursor) {
  if (cursor.reader.at_end()) return;
  cursor.buffered = cursor.reader.next(buffer_bytes_, 0).front();
  cursor.key = key_.of(cursor.buffered.first);
  push(cursor);
}

void RunMerger::push(Cursor& cursor) {
  heap_.push_back(&cursor);
  std::ranges::push_heap(heap_, kLater);
}

std::span<const Record> RunMerger::next() {
  if (drained_ != nullptr) refill(*std::exchange(drained_, nullptr));
  merged_.clear();
  while (!heap_.empty() && merged_.size() < kMostMergedAtOnce) {
    std::ranges::pop_heap(heap_, kLater);
    Cursor& cursor = *heap_.back();
    heap_.pop_back();
    // A key's records lie together, so a run usually stays ahead for several.
    do {
      merged_.push_back(cursor.buffered.first);
      if (--cursor.buffered.rows == 0) {
        drained_ = &cursor;
        return merged_;
      }
      cursor.buffered.first = key_.layout.next(cursor.buffered.first);
      cursor.key = key_.of(cursor.buffered.first);
    } while (heap_.empty() || kLater(heap_.front(), &cursor));
    push(cursor);
  }
  return merged_;
}

}  // namespace fanfold::shuffle
