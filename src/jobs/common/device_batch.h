#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "base/large_vector.h"
#include "shuffle/device/batch.h"
#include "table/keys/placement.h"

namespace fanfold::jobs {

// Describes a batch of Arrow columns to the device. What the device cannot read (nested values and string views) is
// converted here, and then travels as any other column does. All that it is given must outlive it.
class DeviceBatch {
 public:
  using Columns = std::span<const std::shared_ptr<arrow::Array>>;

  explicit DeviceBatch(std::size_t rows) { batch_.rows = rows; }
  DeviceBatch(const DeviceBatch&) = delete;
  DeviceBatch& operator=(const DeviceBatch&) = delete;

  void place_by(const table::Placement& placement, Columns keys);
  // By fanfold's hash of the key that has been set.
  void place_by_key(std::uint32_t partitions) {
    batch_.hashed = batch_.key;
    batch_.modulus = partitions;
  }
  // These two give what a table::KeyCodec would.
  void set_key(Columns columns) { batch_.key = parts_of(columns, {}); }
  void set_order(Columns columns, const std::vector<bool>& descending = {}) {
    batch_.order = parts_of(columns, descending);
  }
  // What a table::RowCodec would pack.
  void set_payload(Columns columns);
  // A head of 8 bytes from each array, and no more.
  void set_payload_of_words(std::span<const void* const> arrays);

  [[nodiscard]] const shuffle::device::Batch& batch() const { return batch_; }

 private:
  std::vector<shuffle::device::KeyPart> parts_of(Columns columns, const std::vector<bool>& descending);
  std::uint32_t number_of(const arrow::ArrayData& array);
  std::uint32_t add(const shuffle::device::Column& column, const arrow::ArrayData* source = nullptr);
  shuffle::device::Column values_of(const arrow::ArrayData& array);
  template <class SizeOf, class Put>
  shuffle::device::Column converted(shuffle::device::Column::Kind kind, const arrow::ArrayData& array,
                                    const SizeOf& size_of, const Put& put);

  shuffle::device::Batch batch_;
  std::vector<const arrow::ArrayData*> sources_;  // by column, so that one with several uses is sent once
  std::deque<LargeVector<std::uint64_t>> offsets_;
  std::deque<LargeVector<char>> values_;
  LargeVector<std::uint32_t> partitions_;
};

}  // namespace fanfold::jobs
