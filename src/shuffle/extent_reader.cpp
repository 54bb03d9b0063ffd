#include "shuffle/extent_reader.h"

#include <algorithm>

#include "base/error.h"

namespace fanfold::shuffle {
namespace {

std::size_t bytes_to_read(const Extent& extent) { return extent.file != nullptr ? extent.volume.bytes : 0; }

}  // namespace

void ExtentReader::open(std::vector<Extent> extents) {
  extents_ = std::move(extents);
  next_ = 0;
  on_disk_ = {};
  for (const Extent& extent : extents_) {
    if (extent.file != nullptr) on_disk_ += extent.volume;
  }
}

std::span<const Run> ExtentReader::next(std::size_t memory, std::size_t bytes_per_row) {
  runs_.clear();
  memory = std::max(memory, layout_.least_bytes() + bytes_per_row + 1);
  // Only the part of the buffer that is filled takes up memory.
  resize_discarding(buffer_, std::min<std::size_t>(memory, on_disk_.bytes));
  char* buffer = buffer_.data();
  for (std::size_t room = memory; !at_end(); ++next_) {
    Extent& extent = extents_[next_];
    const std::size_t cost = bytes_to_read(extent) + (extent.volume.rows * bytes_per_row);
    if (cost > room) {
      const Volume part = take_part(extent, room, bytes_per_row, buffer);
      if (part.rows == 0 && runs_.empty()) return next(2 * memory, bytes_per_row);
      extent.volume = extent.volume - part;
      if (extent.file != nullptr) {
        extent.offset += part.bytes;
        on_disk_ = on_disk_ - part;
      } else {
        extent.memory += part.bytes;
      }
      if (extent.volume.rows == 0) bug("all of an extent fitted, though it was too large");
      break;
    }
    room -= cost;
    runs_.push_back({extent.file != nullptr ? buffer : extent.memory, extent.volume.rows});
    if (extent.file == nullptr) continue;
    extent.file->read(extent.offset, {buffer, extent.volume.bytes});
    buffer += extent.volume.bytes;
    on_disk_ = on_disk_ - extent.volume;
  }
  return runs_;
}

// The whole records that fit, of an extent that does not. A record that is cut off is read again next time.
Volume ExtentReader::take_part(const Extent& extent, std::size_t memory, std::size_t bytes_per_row, char* buffer) {
  Record first = extent.memory;
  std::size_t bytes = extent.volume.bytes;
  if (extent.file != nullptr) {
    const std::size_t typical_row = std::max<std::size_t>(extent.volume.bytes / extent.volume.rows, 1);
    bytes = std::min(bytes, memory / (typical_row + bytes_per_row) * typical_row);
    extent.file->read(extent.offset, {buffer, bytes});
    memory -= bytes;
    first = buffer;
  }
  const std::size_t most_rows = bytes_per_row == 0 ? extent.volume.rows : memory / bytes_per_row;
  std::size_t rows = 0;
  Record end = first;
  for (; rows < most_rows; ++rows) {
    const Record following = layout_.next_within(end, first + bytes);
    if (following == nullptr) break;
    end = following;
  }
  if (rows > 0) runs_.push_back({first, rows});
  return {static_cast<std::size_t>(end - first), rows};
}

}  // namespace fanfold::shuffle
