#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/large_vector.h"
#include "shuffle/extent_reader.h"

namespace fanfold::shuffle {

// Sorts a partition on a device, a window at a time if it is too large for that or for the host. What is on the device
// is sorted where it lies, and the rest is sent there. One thread uses it at a time.
class DeviceSorter {
 public:
  DeviceSorter(Device& device, const SortKey& key, std::size_t memory)
      : device_(&device), key_(key), memory_(memory), cutter_(key.layout) {}

  // The most device memory that it takes to sort these records at once.
  static std::size_t room_for(Volume volume, std::size_t extents);

  void open(std::vector<Extent> extents);
  [[nodiscard]] bool at_end() const { return next_ == extents_.size() && !is_cutting(); }
  // The next window, sorted. It is empty at the end, and valid until the next call.
  std::span<const Record> next();

 private:
  [[nodiscard]] bool is_cutting() const { return cut_.rows > 0 || !cutter_.at_end(); }
  [[nodiscard]] bool fits(Volume volume, std::size_t extents) const;
  void fill_window();
  void add(Extent extent);
  bool add_cut_records();
  void sort_window();

  Device* device_;
  SortKey key_;
  std::size_t memory_;

  std::vector<Extent> extents_;
  std::size_t next_ = 0;
  std::uint64_t bytes_left_ = 0;
  ExtentReader cutter_;  // of an extent that is too large for any window
  Run cut_{};            // what that has given, and no window has taken

  std::vector<Extent> window_;  // none in a file
  Volume volume_;
  LargeVector<char> bytes_;  // what has been read for the window, and then all of it in order
  LargeVector<Record> records_;
};

}  // namespace fanfold::shuffle
