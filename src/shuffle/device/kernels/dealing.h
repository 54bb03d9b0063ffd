#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "shuffle/device/algorithms.h"
#include "shuffle/device/kernels/launcher.h"
#include "shuffle/device/kernels/placement.h"

// Partitions a batch: only the rows' numbers are sorted, and then each row is written once, to where it belongs.
namespace fanfold::shuffle::device::kernels {

// Rows that go nowhere are given partitions past the last. Counting those finds faults with no word that threads share.
inline constexpr std::uint32_t kUnwanted = 0;
inline constexpr std::uint32_t kUnhashable = 1;
inline constexpr std::uint32_t kTooLong = 2;
inline constexpr std::uint32_t kPartitionsBeyond = 3;

struct Choose {
  FANFOLD_PORTABLE void operator()(std::uint64_t row) const {
    std::uint32_t partition = placement(row);
    if (partition >= partitions) {
      partition = partitions + kUnhashable;
    } else if (unwanted.size > 0 && unwanted.items[partition] != 0) {
      partition = partitions + kUnwanted;
    }
    if (sizes != nullptr) {
      sizes[row] = packer.record_bytes(row);
      if (sizes[row] == 0) partition = partitions + kTooLong;
    }
    chosen[row] = partition;
  }

  Placement placement;
  Packer packer;
  std::uint32_t partitions;
  List<char> unwanted;
  std::uint32_t* chosen;
  std::uint64_t* sizes;  // null at fixed width
};

// The Volume before a partition.
struct FindMark {
  FANFOLD_PORTABLE Volume operator()(std::uint64_t partition) const {
    std::uint64_t low = 0;
    for (std::uint64_t high = ordering.rows; low < high;) {
      const std::uint64_t middle = (low + high) / 2;
      if (chosen[ordering.order[middle]] < partition) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return {starts[low], low};
  }

  Ordering ordering;
  const std::uint32_t* chosen;
  Starts starts;
};

struct Invert {
  FANFOLD_PORTABLE void operator()(std::uint64_t position) const {
    positions[order[position]] = static_cast<Index>(position);
  }

  const Index* order;
  Index* positions;
};

// Writes a partition's mark in each table that has one, and gives the place of its first record, if it has a chunk.
struct LayOut {
  FANFOLD_PORTABLE char* operator()(std::uint64_t partition) const {
    char* first_record = nullptr;
    for (const ChunkPlace& chunk : chunks) {
      if (partition < chunk.first || partition > chunk.end) continue;
      const std::uint64_t table_bytes = (std::uint64_t{chunk.end} - chunk.first + 1) * sizeof(Volume);
      const std::uint64_t bytes = table_bytes + marks[partition].bytes - marks[chunk.first].bytes;
      WordWriter out(chunk.bytes + ((partition - chunk.first) * sizeof(Volume)));
      out.put(bytes, 8);
      out.put(marks[partition].rows - marks[chunk.first].rows, 8);
      out.finish();
      if (partition < chunk.end) first_record = chunk.bytes + bytes;
    }
    return first_record;
  }

  List<ChunkPlace> chunks;
  const Volume* marks;
};

// Threads take rows in input order, so a warp reads each column in one piece, and the cache joins up their records.
struct Scatter {
  FANFOLD_PORTABLE void operator()(std::uint64_t row) const {
    const std::uint32_t partition = chosen[row];
    char* const first = first_records[partition];
    if (first != nullptr) packer.pack(row, first + (starts[positions[row]] - marks[partition].bytes));
  }

  Packer packer;
  const std::uint32_t* chosen;
  const Index* positions;
  Starts starts;
  const Volume* marks;
  char* const* first_records;
};

// Puts a batch's descriptions on the device, and encodes each key once, however many uses it has.
class Preparation {
 public:
  Preparation(const Batch& batch, Launcher& launcher) : batch_(batch), launcher_(launcher) {
    for (const Column& column : batch.columns) {
      launcher.require_on_device(column.values, column.value_bytes);
      if (batch.rows == 0) continue;
      if (has_offsets(column)) launcher.require_on_device(column.offsets, (batch.rows + 1) * column.width);
      if (column.validity != nullptr)
        launcher.require_on_device(column.validity, (column.first_bit + batch.rows + 7) / 8);
    }
  }

  Placement placement() {
    if (batch_.hash == Hash::fanfold) return {batch_.hash, batch_.modulus, encode(batch_.hashed), {}};
    return {batch_.hash, batch_.modulus, {}, send(batch_.hashed)};
  }

  Packer packer(const RecordLayout& layout) {
    std::vector<Column> payload;
    std::vector<Column> in_tail;
    std::size_t head_bytes = batch_.has_null_bits ? (batch_.payload.size() + 7) / 8 : 0;
    for (const std::uint32_t number : batch_.payload) {
      const Column& column = payload.emplace_back(batch_.columns[number]);
      if (is_in_tail(column)) {
        in_tail.push_back(column);
      } else {
        head_bytes += column.kind == Kind::boolean ? 1 : column.width;
      }
    }
    // Records of another size than was counted would be written over each other.
    require(head_bytes == layout.head_bytes &&
            (is_variable(layout.tail_width) || (layout.tail_width == 0 && in_tail.empty())));
    return {layout,
            layout.least_bytes(),
            field(batch_.key, layout.key_width),
            field(batch_.order, layout.order_width),
            launcher_.send(payload),
            launcher_.send(in_tail),
            batch_.has_null_bits};
  }

 private:
  static void require(bool agrees) {
    if (!agrees) throw Failure("a batch's columns do not make the records that the shuffle expects");
  }

  List<Part> send(const std::vector<KeyPart>& key) {
    std::vector<Part> parts;
    for (const KeyPart& part : key) parts.push_back({batch_.columns[part.column], part.descending});
    return launcher_.send(parts);
  }

  Keys field(const std::vector<KeyPart>& key, std::size_t width) {
    if (width == 0) return {};
    const Keys keys = encode(key);
    require(is_variable(width) || (keys.spans == nullptr && keys.least_bytes == width));
    return keys;
  }

  Keys encode(const std::vector<KeyPart>& key) {
    for (const auto& [parts, keys] : encoded_) {
      if (parts == key) return keys;
    }
    Keys keys;
    std::uint64_t room = 0;
    for (const KeyPart& part : key) {
      const Column& column = batch_.columns[part.column];
      keys.least_bytes += least_bytes_in_key(column);
      if (!is_escaped(column)) continue;
      room += room_for_strings(column.value_bytes);
      if (keys.spans == nullptr) keys.spans = launcher_.allocate<Bytes>(batch_.rows);
    }
    keys.bytes = launcher_.allocate<char>(room + (batch_.rows * keys.least_bytes));
    launcher_.for_each(batch_.rows, EncodeKey{send(key), keys});
    return encoded_.emplace_back(key, keys).second;
  }

  const Batch& batch_;
  Launcher& launcher_;
  std::vector<std::pair<std::vector<KeyPart>, Keys>> encoded_;
};

class ThrustDealing final : public Dealing {
 public:
  ThrustDealing(const Batch& batch, const RecordLayout& layout, std::uint32_t partitions,
                const std::vector<bool>& unwanted, Scratch& scratch)
      : launcher_(scratch), rows_(batch.rows), partitions_(partitions) {
    require_indexable(rows_);
    Preparation preparation(batch, launcher_);
    const Packer packer = preparation.packer(layout);
    auto* const chosen = launcher_.allocate<std::uint32_t>(rows_);
    auto* const sizes = layout.has_fixed_width() ? nullptr : launcher_.allocate<std::uint64_t>(rows_);
    const List<char> dropped = launcher_.send(std::vector<char>(unwanted.begin(), unwanted.end()));
    launcher_.for_each(rows_, Choose{preparation.placement(), packer, partitions, dropped, chosen, sizes});

    const Ordering ordering = in_given_order(launcher_, rows_);
    const std::uint64_t outcomes = std::uint64_t{partitions} + kPartitionsBeyond;
    launcher_.sort_by(ordering, outcomes <= 0x100 ? 1 : (outcomes <= 0x10000 ? 2 : 4), Listed<std::uint32_t>{chosen});
    const Starts starts = launcher_.starts_of(ordering, layout, Listed<std::uint64_t>{sizes});
    auto* const marks = launcher_.allocate<Volume>(outcomes + 1);
    launcher_.tabulate(marks, outcomes + 1, FindMark{ordering, chosen, starts});
    auto* const positions = reinterpret_cast<Index*>(ordering.digits);
    launcher_.for_each(rows_, Invert{ordering.order, positions});
    first_records_ = launcher_.allocate<char*>(partitions + std::size_t{1});
    scatter_ = {packer, chosen, positions, starts, marks, first_records_};

    marks_ = launcher_.fetch(marks, outcomes + 1);
    if (has_rows_beyond(kTooLong)) throw Failure("a row or a key is longer than 4 GiB");
    if (!has_rows_beyond(kUnhashable)) return;
    if (batch.refuse_keys) batch.refuse_keys();
    throw Failure("a key is too large to hash");
  }

  [[nodiscard]] Volume volume(std::uint32_t first, std::uint32_t end) const override {
    return marks_[end] - marks_[first];
  }

  void write(std::span<const ChunkPlace> chunks) override {
    for (const ChunkPlace& chunk : chunks) {
      const std::size_t table_bytes = (chunk.end - chunk.first + std::size_t{1}) * sizeof(Volume);
      launcher_.require_on_device(chunk.bytes, table_bytes + volume(chunk.first, chunk.end).bytes);
    }
    const List<ChunkPlace> places = launcher_.send(std::vector<ChunkPlace>(chunks.begin(), chunks.end()));
    launcher_.tabulate(first_records_, partitions_ + std::uint64_t{1}, LayOut{places, scatter_.marks});
    launcher_.for_each(rows_, scatter_);
  }

 private:
  [[nodiscard]] bool has_rows_beyond(std::uint32_t which) const {
    return marks_[partitions_ + which + 1].rows > marks_[partitions_ + which].rows;
  }

  Launcher launcher_;
  std::uint64_t rows_;
  std::uint32_t partitions_;
  std::vector<Volume> marks_;
  char** first_records_ = nullptr;
  Scatter scatter_{};
};

}  // namespace fanfold::shuffle::device::kernels
