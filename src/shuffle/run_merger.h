#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "shuffle/extent_reader.h"

namespace fanfold::shuffle {

// Merges sorted runs. Ties go to the earlier run.
class RunMerger {
 public:
  // The runs share `memory` for their buffers.
  RunMerger(std::span<const Extent> runs, const SortKey& key, std::size_t memory);

  // Empty at the end. The records are valid until the next call.
  std::span<const Record> next();

 private:
  struct Cursor {
    ExtentReader reader;
    Run buffered{};
    std::string_view key;  // of the first record buffered
  };

  void refill(Cursor& cursor);
  void push(Cursor& cursor);

  SortKey key_;
  std::size_t buffer_bytes_;
  std::vector<Cursor> cursors_;
  std::vector<Cursor*> heap_;
  Cursor* drained_ = nullptr;  // its buffer holds records that were given out, so it is refilled only on the next call
  std::vector<Record> merged_;
};

}  // namespace fanfold::shuffle
