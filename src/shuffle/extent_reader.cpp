#include "shuffle/extent_reader.h"

#include <algorithm>

#include "base/error.h"
#include "shuffle/offload/device.h"

namespace fanfold::shuffle {
namespace {

bool must_be_read(const Extent& extent) { return extent.file != nullptr || extent.device != nullptr; }
std::size_t bytes_to_read(const Extent& extent) { return must_be_read(extent) ? extent.volume.bytes : 0; }

}  // namespace

void ExtentReader::open(std::vector<Extent> extents) {
  extents_ = std::move(extents);
  next_ = 0;
  to_read_ = {};
  for (const Extent& extent : extents_) {
    if (must_be_read(extent)) to_read_ += extent.volume;
  }
}

std::span<const Run> ExtentReader::next(std::size_t memory, std::size_t bytes_per_row) {
  runs_.clear();
  memory = std::max(memory, layout_.least_bytes() + bytes_per_row + 1);
  // Only the part of the buffer that is filled takes up memory.
  resize_discarding(buffer_, std::min<std::size_t>(memory, to_read_.bytes));
  char* buffer = buffer_.data();
  Device* device = nullptr;
  std::vector<device::Piece> on_device;
  for (std::size_t room = memory; !at_end(); ++next_) {
    Extent& extent = extents_[next_];
    const std::size_t cost = bytes_to_read(extent) + (extent.volume.rows * bytes_per_row);
    if (cost > room) {
      const Volume part = take_part(extent, room, bytes_per_row, buffer);
      if (part.rows == 0 && runs_.empty()) return next(2 * memory, bytes_per_row);
      extent.volume = extent.volume - part;
      if (must_be_read(extent)) to_read_ = to_read_ - part;
      if (extent.file != nullptr) {
        extent.offset += part.bytes;
      } else {
        extent.memory += part.bytes;
      }
      if (extent.volume.rows == 0) bug("all of an extent fitted, though it was too large");
      break;
    }
    room -= cost;
    runs_.push_back({must_be_read(extent) ? buffer : extent.memory, extent.volume.rows});
    if (!must_be_read(extent)) continue;
    if (extent.file != nullptr) {
      extent.file->read(extent.offset, {buffer, extent.volume.bytes});
    } else {
      device = extent.device;
      on_device.push_back({buffer, extent.memory, extent.volume.bytes});
    }
    buffer += extent.volume.bytes;
    to_read_ = to_read_ - extent.volume;
  }
  if (device != nullptr) device->read(on_device);
  return runs_;
}

// The whole records that fit, of an extent that does not. A record that is cut off is read again next time.
Volume ExtentReader::take_part(const Extent& extent, std::size_t memory, std::size_t bytes_per_row, char* buffer) {
  Record first = extent.memory;
  std::size_t bytes = extent.volume.bytes;
  if (must_be_read(extent)) {
    const std::size_t typical_row = std::max<std::size_t>(extent.volume.bytes / extent.volume.rows, 1);
    bytes = std::min(bytes, memory / (typical_row + bytes_per_row) * typical_row);
    const device::Piece piece{buffer, extent.memory, bytes};
    extent.file != nullptr ? extent.file->read(extent.offset, {buffer, bytes}) : extent.device->read({&piece, 1});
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
