#include "shuffle/partitioner.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "base/error.h"
#include "base/memory.h"

namespace fanfold::shuffle {
namespace {

[[gnu::always_inline]] inline char* put_size(char* out, std::size_t size) {
  if (size > std::numeric_limits<RecordLayout::Size>::max()) fail<InputError>("a row or a key is longer than 4 GiB");
  const auto stored = static_cast<RecordLayout::Size>(size);
  std::memcpy(out, &stored, sizeof stored);
  return out + sizeof stored;
}

// Most keys are a word or two, for which a call to memcpy would cost more than the rest of the row.
[[gnu::always_inline]] inline char* put_field(char* out, std::string_view field, std::size_t width) {
  const std::size_t size = field.size();
  if (width == table::kVariableWidth) out = put_size(out, size);
  if (size >= 8 && size <= 16) {
    std::memcpy(out, field.data(), 8);
    std::memcpy(out + size - 8, field.data() + size - 8, 8);
  } else if (size > 0) {
    std::memcpy(out, field.data(), size);
  }
  return out + size;
}

}  // namespace

std::uint32_t cache_sized_partitions(std::int64_t rows, const RecordLayout& layout) {
  constexpr std::size_t kTypicalKeyBytes = 16;
  // With more, a chunk would have too few rows of each to be read back at the speed of memory.
  constexpr std::size_t kMostForCache = 1024;
  constexpr std::size_t kMostForMemory = 16'384;
  const auto typical = [](std::size_t width) { return width == table::kVariableWidth ? kTypicalKeyBytes : 0; };
  const std::size_t bytes = rows * (layout.least_bytes() + typical(layout.key_width) + typical(layout.order_width));
  return static_cast<std::uint32_t>(std::bit_ceil(
      std::max(std::min(bytes / (2 * kMiB), kMostForCache), std::min(bytes / (32 * kMiB), kMostForMemory))));
}

Partitioner::Partitioner(RecordLayout layout, std::uint32_t partitions)
    : layout_(layout), volumes_(partitions), cursors_(partitions) {}

template <class BytesOf>
void Partitioner::count_rows(std::span<const std::uint32_t> chosen, const BytesOf& bytes_of) {
  chosen_ = chosen;
  std::ranges::fill(volumes_, Volume{});
  Volume* volumes = volumes_.data();
  if (layout_.has_fixed_width()) {
    for (const std::uint32_t partition : chosen) ++volumes[partition].rows;
    for (Volume& volume : volumes_) volume.bytes = volume.rows * layout_.least_bytes();
  } else {
    for (std::size_t row = 0; row < chosen.size(); ++row) volumes[chosen[row]] += {bytes_of(row), 1};
  }
}

void Partitioner::count(std::span<const std::uint32_t> chosen, const Columns& columns) {
  count_rows(chosen, [&columns, layout = layout_, least = layout_.least_bytes()](std::size_t row) {
    return least + (layout.key_width == table::kVariableWidth ? columns.keys[row].size() : 0) +
           (layout.order_width == table::kVariableWidth ? columns.order[row].size() : 0) +
           (layout.tail_width == table::kVariableWidth ? columns.tail_sizes[row] : 0);
  });
}

void Partitioner::count(std::span<const std::uint32_t> chosen, std::span<const Record> records) {
  count_rows(chosen, [records, layout = layout_](std::size_t row) -> std::size_t {
    return layout.next(records[row]) - records[row];
  });
}

Volume Partitioner::volume(PartitionRange range) const {
  Volume sum;
  for (std::uint32_t partition = range.first; partition < range.end; ++partition) sum += volumes_[partition];
  return sum;
}

std::size_t Partitioner::chunk_bytes(PartitionRange range) const {
  return Chunk::table_bytes(range.size()) + volume(range).bytes;
}

void Partitioner::lay_out(PartitionRange range, char* chunk) {
  Volume mark{.bytes = Chunk::table_bytes(range.size())};
  char* table = chunk;
  for (std::uint32_t partition = range.first; partition < range.end; ++partition, table += sizeof mark) {
    std::memcpy(table, &mark, sizeof mark);
    cursors_[partition] = chunk + mark.bytes;
    mark += volumes_[partition];
  }
  std::memcpy(table, &mark, sizeof mark);
}

void Partitioner::scatter(const Columns& columns) {
  // Few enough rows that their records stay in the nearest cache while the payload is written column by column.
  constexpr std::size_t kBlockRows = 128;
  constexpr std::size_t kPrefetchBytes = 128;
  const RecordLayout layout = layout_;
  const bool has_tail = layout.tail_width != 0;
  const std::span<const std::uint32_t> chosen = chosen_;
  char** const cursors = cursors_.data();
  std::array<char*, kBlockRows> heads{};
  std::array<char*, kBlockRows> tails{};
  for (std::size_t first = 0; first < chosen.size(); first += kBlockRows) {
    const std::size_t rows = std::min(kBlockRows, chosen.size() - first);
    for (std::size_t at = 0, row = first; at < rows; ++at, ++row) {
      char*& cursor = cursors[chosen[row]];
      char* out = heads[at] = cursor;
      // The processor does not follow this many streams of writes by itself.
      __builtin_prefetch(out + kPrefetchBytes, 1);
      out += layout.head_bytes;
      if (layout.key_width != 0) out = put_field(out, columns.keys[row], layout.key_width);
      if (layout.order_width != 0) out = put_field(out, columns.order[row], layout.order_width);
      if (has_tail) {
        tails[at] = put_size(out, columns.tail_sizes[row]);
        out = tails[at] + columns.tail_sizes[row];
      }
      cursor = out;
    }
    columns.write_payloads(first, {heads.data(), rows}, {tails.data(), has_tail ? rows : 0});
  }
}

void Partitioner::scatter(std::span<const Record> records) {
  for (std::size_t row = 0; row < records.size(); ++row) {
    char*& cursor = cursors_[chosen_[row]];
    cursor = std::copy(records[row], layout_.next(records[row]), cursor);
  }
}

}  // namespace fanfold::shuffle
