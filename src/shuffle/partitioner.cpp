#include "shuffle/partitioner.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <limits>

#include "base/error.h"
#include "base/memory.h"
#include "table/rows/bytes.h"

namespace fanfold::shuffle {
namespace {

[[gnu::always_inline]] inline char* put_size(char* out, std::size_t size) {
  if (size > std::numeric_limits<RecordLayout::Size>::max()) fail<InputError>("a row or a key is longer than 4 GiB");
  const auto stored = static_cast<RecordLayout::Size>(size);
  std::memcpy(out, &stored, sizeof stored);
  return out + sizeof stored;
}

// Writes the keys of the rows from `first` on, one at each of `places`, and moves those past them.
void put_keys(const table::EncodedKeys& keys, std::size_t first, std::span<char*> places) {
  const char* const bytes = keys.bytes.data();
  if (keys.width == table::kVariableWidth) {
    const std::size_t* start = keys.starts.data() + first;
    for (const std::size_t* end = keys.ends.data() + first; char*& out : places) {
      const std::size_t size = *end++ - *start;
      out = table::rows::put_bytes(put_size(out, size), bytes + *start++, size);
    }
    return;
  }
  const auto put_all = [&](const auto width) {
    for (const char* key = bytes + (first * width); char*& out : places) {
      out = table::rows::put_bytes(out, key, width);
      key += width;
    }
  };
  keys.width == table::kOneNumberWidth ? put_all(std::integral_constant<std::size_t, table::kOneNumberWidth>())
                                       : put_all(keys.width);
}

void add_key_sizes(const table::EncodedKeys& keys, std::span<std::size_t> sizes) {
  for (std::size_t row = 0; row < sizes.size(); ++row) sizes[row] += keys.ends[row] - keys.starts[row];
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

void Partitioner::count_rows(std::span<const std::uint32_t> chosen) {
  chosen_ = chosen;
  std::ranges::fill(volumes_, Volume{});
  Volume* volumes = volumes_.data();
  if (layout_.has_fixed_width()) {
    for (const std::uint32_t partition : chosen) ++volumes[partition].rows;
    for (Volume& volume : volumes_) volume.bytes = volume.rows * layout_.least_bytes();
  } else {
    const std::size_t* size = sizes_.data();
    for (const std::uint32_t partition : chosen) volumes[partition] += {*size++, 1};
  }
}

void Partitioner::count(std::span<const std::uint32_t> chosen, const Columns& columns) {
  if (!layout_.has_fixed_width()) sizes_.assign(chosen.size(), layout_.least_bytes());
  if (layout_.key_width == table::kVariableWidth) add_key_sizes(columns.keys, sizes_);
  if (layout_.order_width == table::kVariableWidth) add_key_sizes(columns.order, sizes_);
  if (layout_.tail_width == table::kVariableWidth) {
    std::ranges::transform(sizes_, columns.tail_sizes, sizes_.begin(), std::plus());
  }
  count_rows(chosen);
}

void Partitioner::count(std::span<const std::uint32_t> chosen, std::span<const Record> records) {
  if (!layout_.has_fixed_width()) {
    sizes_.resize(records.size());
    std::ranges::transform(records, sizes_.begin(), [layout = layout_](Record at) { return layout.next(at) - at; });
  }
  count_rows(chosen);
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

void Partitioner::claim_places(std::size_t first, std::span<char*> records) {
  constexpr std::size_t kPrefetchBytes = 128;
  const auto claim = [&, cursors = cursors_.data(), chosen = chosen_.data()](const auto size_of) {
    for (std::size_t row = first; char*& record : records) {
      record = cursors[chosen[row]];
      // The processor does not follow this many streams of writes by itself.
      __builtin_prefetch(record + kPrefetchBytes, 1);
      cursors[chosen[row]] = record + size_of(row);
      ++row;
    }
  };
  if (layout_.has_fixed_width()) {
    claim([size = layout_.least_bytes()](std::size_t /*row*/) { return size; });
  } else {
    claim([sizes = sizes_.data()](std::size_t row) { return sizes[row]; });
  }
}

void Partitioner::scatter(const Columns& columns) {
  // Few enough rows that their records stay in the nearest cache while they are written column by column.
  constexpr std::size_t kBlockRows = 128;
  std::array<char*, kBlockRows> all_heads{};
  std::array<char*, kBlockRows> all_tails{};
  const bool has_tail = layout_.tail_width != 0;
  for (std::size_t first = 0; first < chosen_.size(); first += kBlockRows) {
    const std::span heads(all_heads.data(), std::min(kBlockRows, chosen_.size() - first));
    const std::span tails(all_tails.data(), heads.size());
    claim_places(first, heads);
    std::ranges::transform(heads, tails.begin(), [bytes = layout_.head_bytes](char* head) { return head + bytes; });
    if (layout_.key_width != 0) put_keys(columns.keys, first, tails);
    if (layout_.order_width != 0) put_keys(columns.order, first, tails);
    if (has_tail) {
      for (const std::size_t* size = &columns.tail_sizes[first]; char*& tail : tails) tail = put_size(tail, *size++);
    }
    columns.write_payloads(first, heads, has_tail ? tails : std::span<char*>());
  }
}

void Partitioner::scatter(std::span<const Record> records) {
  for (std::size_t row = 0; row < records.size(); ++row) {
    char*& cursor = cursors_[chosen_[row]];
    cursor = std::copy(records[row], layout_.next(records[row]), cursor);
  }
}

}  // namespace fanfold::shuffle
