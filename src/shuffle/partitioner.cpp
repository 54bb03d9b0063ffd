#include "shuffle/partitioner.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <memory>

#include "base/error.h"
#include "base/parallel.h"
#include "table/keys/hash.h"

namespace fanfold::shuffle {
namespace {

// Most keys are a word or two, for which a call to memcpy would cost more than the rest of the row.
[[gnu::always_inline]] inline char* put_field(char* out, std::string_view field, std::size_t width) {
  const std::size_t size = field.size();
  if (width == table::kVariableWidth) {
    if (size > std::numeric_limits<RecordLayout::Size>::max()) fail<InputError>("a key is longer than 4 GiB");
    const auto stored_size = static_cast<RecordLayout::Size>(size);
    std::memcpy(out, &stored_size, sizeof stored_size);
    out += sizeof stored_size;
  }
  if (size >= 8 && size <= 16) {
    std::memcpy(out, field.data(), 8);
    std::memcpy(out + size - 8, field.data() + size - 8, 8);
  } else if (size > 0) {
    std::memcpy(out, field.data(), size);
  }
  return out + size;
}

void choose_partitions(const table::EncodedKeys& keys, std::uint32_t partitions, std::span<std::uint32_t> chosen) {
  for (std::size_t row = 0; row < chosen.size(); ++row) {
    const std::string_view key = keys[row];
    chosen[row] = table::partition_of(table::hash_key(key.data(), key.size()), partitions);
  }
}

void scatter(const Batch& batch, const RecordLayout layout, const std::uint32_t* destinations, char** cursors) {
  constexpr std::size_t kWord = RecordLayout::kWordBytes;
  constexpr std::size_t kPrefetchBytes = 128;
  const std::span<const void* const> words = batch.words;
  for (std::size_t row = 0, rows = batch.rows; row < rows; ++row) {
    char*& cursor = cursors[destinations[row]];
    char* out = cursor;
    // The processor does not follow this many streams of writes by itself.
    __builtin_prefetch(out + kPrefetchBytes, 1);
    for (const void* column : words) {
      std::memcpy(out, static_cast<const char*>(column) + (row * kWord), kWord);
      out += kWord;
    }
    out = put_field(out, batch.keys[row], layout.key_width);
    if (layout.order_width != 0) out = put_field(out, batch.order[row], layout.order_width);
    cursor = out;
  }
}

}  // namespace

std::uint32_t cache_sized_partitions(std::int64_t rows, const RecordLayout& layout) {
  constexpr std::size_t kPartitionBytes = std::size_t{2} << 20;
  constexpr std::size_t kTypicalKeyBytes = 16;
  // With more, a chunk would have too few rows of each to be read back at the speed of memory.
  constexpr std::size_t kMostPartitions = 1024;
  const auto typical = [](std::size_t width) { return width == table::kVariableWidth ? kTypicalKeyBytes : width; };
  const std::size_t bytes = rows * layout.record_bytes(typical(layout.key_width), typical(layout.order_width));
  return static_cast<std::uint32_t>(std::bit_ceil(std::min(bytes / kPartitionBytes, kMostPartitions)));
}

Partitioner::Partitioner(RecordLayout layout, std::uint32_t partitions)
    : layout_(layout), partitions_(partitions), inserters_(thread_count()), rows_(partitions) {}

void Partitioner::insert(const Batch& batch) {
  Inserter& inserter = inserters_[thread_index()];
  inserter.destinations.resize(batch.rows);
  inserter.extents.assign(partitions_, {0, 0});
  inserter.cursors.resize(partitions_);

  std::uint32_t* destinations = inserter.destinations.data();
  choose_partitions(batch.keys, partitions_, inserter.destinations);

  // Until the prefix sum, an extent's offset is its size.
  const RecordLayout layout = layout_;
  Extent* sizes = inserter.extents.data();
  for (const std::uint32_t partition : inserter.destinations) ++sizes[partition].rows;
  if (layout.has_fixed_width()) {
    const std::size_t width = layout.record_bytes(layout.key_width, layout.order_width);
    for (Extent& extent : inserter.extents) extent.offset = extent.rows * width;
  } else {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      sizes[destinations[row]].offset += layout.record_bytes(batch.keys[row].size(), batch.order[row].size());
    }
  }
  std::size_t bytes = partitions_ * sizeof(Extent);
  for (Extent& extent : inserter.extents) bytes += std::exchange(extent.offset, bytes);

  char* chunk = inserter.memory.allocate(bytes);
  auto* extents = reinterpret_cast<Extent*>(chunk);
  std::uninitialized_copy(inserter.extents.begin(), inserter.extents.end(), extents);
  for (std::uint32_t partition = 0; partition < partitions_; ++partition) {
    inserter.cursors[partition] = chunk + extents[partition].offset;
  }
  scatter(batch, layout, destinations, inserter.cursors.data());
  inserter.chunks.push_back({batch.first_row, extents});
}

void Partitioner::finish_input() {
  for (const Inserter& inserter : inserters_) {
    chunks_.insert(chunks_.end(), inserter.chunks.begin(), inserter.chunks.end());
  }
  std::ranges::sort(chunks_, {}, &Chunk::first_row);
  for (const Chunk& chunk : chunks_) {
    for (std::uint32_t partition = 0; partition < partitions_; ++partition) {
      rows_[partition] += chunk.extents[partition].rows;
    }
  }
}

std::vector<Run> Partitioner::runs(std::uint32_t partition) const {
  std::vector<Run> runs;
  runs.reserve(chunks_.size());
  for (const Chunk& chunk : chunks_) {
    const Extent& extent = chunk.extents[partition];
    if (extent.rows > 0) runs.push_back({reinterpret_cast<Record>(chunk.extents) + extent.offset, extent.rows});
  }
  return runs;
}

}  // namespace fanfold::shuffle
