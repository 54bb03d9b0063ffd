#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/large_vector.h"
#include "shuffle/chunk.h"

namespace fanfold::shuffle {

// The records of some extents, a window at a time. Those in host memory stay where they are, and the rest are read into
// a buffer that is reused.
class ExtentReader {
 public:
  explicit ExtentReader(RecordLayout layout) : layout_(layout) {}

  void open(std::vector<Extent> extents);
  [[nodiscard]] bool at_end() const { return next_ == extents_.size(); }

  // As many records as fit `memory`, if the caller needs `bytes_per_row` for each besides what is read back, but
  // at least one until the end. No run is empty. They are valid until the next call.
  std::span<const Run> next(std::size_t memory, std::size_t bytes_per_row);

 private:
  Volume take_part(const Extent& extent, std::size_t memory, std::size_t bytes_per_row, char* buffer);

  RecordLayout layout_;
  std::vector<Extent> extents_;
  std::size_t next_ = 0;
  Volume to_read_;  // of what is left
  LargeVector<char> buffer_;
  std::vector<Run> runs_;
};

}  // namespace fanfold::shuffle
