#include "shuffle/offload/sorter.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/memory.h"
#include "fanfold/trace.h"
#include "shuffle/device/workspace.h"
#include "shuffle/offload/device.h"

namespace fanfold::shuffle {
namespace {

const trace::Name kSort("sort on device", 0, "rows");

constexpr std::size_t kMostRows = std::size_t{1} << 30;
// Records of variable width can only be found one after another, so a device needs many short runs.
constexpr std::size_t kRunRows = 256;

// The records of an extent in host memory, as they will lie at `there`.
void add_runs(const Extent& extent, const char* there, const RecordLayout& layout,
              std::vector<device::DeviceRun>& runs) {
  Record first = extent.memory;
  Volume left = extent.volume;
  while (left.rows > kRunRows && !layout.has_fixed_width()) {
    Record end = first;
    for (std::size_t row = 0; row < kRunRows; ++row) end = layout.next(end);
    runs.push_back({there + (first - extent.memory), {static_cast<std::uint64_t>(end - first), kRunRows}});
    left = left - runs.back().volume;
    first = end;
  }
  runs.push_back({there + (first - extent.memory), left});
}

}  // namespace

std::size_t DeviceSorter::room_for(Volume volume, std::size_t extents) {
  return (2 * device::aligned(volume.bytes + 1)) +
         device::Algorithms::sort_bytes(volume.rows, extents + (volume.rows / kRunRows));
}

bool DeviceSorter::fits(Volume volume, std::size_t extents) const {
  return volume.rows <= kMostRows && volume.bytes + (volume.rows * sizeof(Record)) <= memory_ &&
         room_for(volume, extents) <= device_->room();
}

void DeviceSorter::open(std::vector<Extent> extents) {
  extents_ = std::move(extents);
  next_ = 0;
  bytes_left_ = 0;
  for (const Extent& extent : extents_) bytes_left_ += extent.volume.bytes;
  cutter_.open({});
  cut_ = {};
}

std::span<const Record> DeviceSorter::next() {
  if (at_end()) return {};
  fill_window();
  sort_window();
  bytes_left_ -= volume_.bytes;
  resize_discarding(records_, volume_.rows);
  const RecordLayout layout = key_.layout;
  for (Record record = bytes_.data(); Record& place : records_) place = std::exchange(record, layout.next(record));
  return records_;
}

void DeviceSorter::fill_window() {
  window_.clear();
  volume_ = {};
  resize_discarding(bytes_, std::min<std::uint64_t>({bytes_left_, memory_, device_->room()}));
  while (!at_end()) {
    if (is_cutting()) {
      if (add_cut_records()) continue;
      return;
    }
    const Extent& extent = extents_[next_];
    if (fits({volume_.bytes + extent.volume.bytes, volume_.rows + extent.volume.rows}, window_.size() + 1)) {
      add(extent);
    } else if (fits(extent.volume, 1)) {
      return;
    } else {
      cutter_.open({extent});
    }
    ++next_;
  }
}

void DeviceSorter::add(Extent extent) {
  if (extent.file != nullptr) {
    extent.file->read(extent.offset, {bytes_.data() + volume_.bytes, extent.volume.bytes});
    extent = {extent.volume, bytes_.data() + volume_.bytes};
  }
  window_.push_back(extent);
  volume_ += extent.volume;
}

// Returns false once the window is full. An empty one takes a record of any size.
bool DeviceSorter::add_cut_records() {
  if (cut_.rows == 0) cut_ = cutter_.next(std::min(memory_ / 8, kMiB), 0).front();
  const Record first = cut_.first;
  Volume taken;
  for (; cut_.rows > 0; --cut_.rows, ++taken.rows) {
    const Record end = key_.layout.next(cut_.first);
    const Volume all{volume_.bytes + (end - first), volume_.rows + taken.rows + 1};
    if (all.rows > 1 && !fits(all, window_.size() + 1)) break;
    if (all.bytes > bytes_.size()) resize_discarding(bytes_, all.bytes);
    taken.bytes = end - first;
    cut_.first = end;
  }
  std::copy_n(first, taken.bytes, bytes_.data() + volume_.bytes);
  if (taken.rows > 0) add({taken, bytes_.data() + volume_.bytes});
  return cut_.rows == 0;
}

void DeviceSorter::sort_window() {
  const trace::Scope sorting(kSort, static_cast<std::int64_t>(volume_.rows));
  std::vector<std::string_view> on_host;
  std::size_t host_bytes = 0;
  for (const Extent& extent : window_) {
    if (extent.device == nullptr) host_bytes += on_host.emplace_back(extent.memory, extent.volume.bytes).size();
  }
  const bool fitted = device_->gpu().run([&](device::Workspace& space) {
    char* const sorted = space.allocate(device::Memory::device, volume_.bytes);
    char* there = space.allocate(device::Memory::device, host_bytes);
    space.upload(there, on_host);
    std::vector<device::DeviceRun> runs;
    for (const Extent& extent : window_) {
      if (extent.device != nullptr) {
        runs.push_back({extent.memory, extent.volume});
      } else {
        add_runs(extent, std::exchange(there, there + extent.volume.bytes), key_.layout, runs);
      }
    }
    device_->algorithms().sort(runs, key_, sorted, space);
    space.download(bytes_.data(), sorted, volume_.bytes);
  });
  if (!fitted && volume_.rows > 1) bug("a sort took more of the device than it said it would");
  if (!fitted) device_->fail_for_room(text("sorting a row of {}", size_text(volume_.bytes)));
  device_->counts().rows_sorted += static_cast<std::int64_t>(volume_.rows);
}

}  // namespace fanfold::shuffle
