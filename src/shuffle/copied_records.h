#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "base/large_vector.h"
#include "base/memory.h"
#include "shuffle/record.h"

namespace fanfold::shuffle {

// A batch of records gathered from wherever they lay into one buffer, small enough to stay in cache. When it is full
// depends on the records alone, and not on how they were handed over, so outputs are cut alike under any memory limit.
class CopiedRecords {
 public:
  static constexpr std::size_t kMostBytes = kMiB;
  static constexpr std::size_t kMostRows = 8192;

  explicit CopiedRecords(std::size_t most_rows = kMostRows) : most_rows_(most_rows) {}

  // Copies as many as fit, and returns their number. An empty batch takes a record of any size.
  std::size_t append(std::span<const Record> records, const RecordLayout& layout);
  void clear() {
    used_ = 0;
    records_.clear();
  }

  [[nodiscard]] std::size_t most_rows() const { return most_rows_; }
  [[nodiscard]] std::span<const Record> records() const { return records_; }
  [[nodiscard]] std::string_view bytes() const { return {buffer_.data(), used_}; }

 private:
  std::size_t most_rows_;
  LargeVector<char> buffer_;
  std::size_t used_ = 0;
  LargeVector<Record> records_;
};

}  // namespace fanfold::shuffle
