#include "shuffle/chunk_assembler.h"

#include <algorithm>
#include <utility>

#include "shuffle/device/workspace.h"
#include "shuffle/offload/device.h"

namespace fanfold::shuffle {

void ChunkAssembler::take(net::WireReader& message) {
  // A batch of one row, whose key, order key and tail have 4 GiB each, is the largest.
  constexpr std::uint64_t kMostChunkBytes = std::uint64_t{16} << 30;
  const std::uint32_t partitions = store_.range().size();
  while (message.left() > 0) {
    if (filled_ == start_.bytes) {
      start_ = message.get<Start>();
      message.require(start_.bytes >= Chunk::table_bytes(partitions) && start_.bytes <= kMostChunkBytes);
      draft_ = store_.allocate(start_.bytes);
      filled_ = 0;
    }
    const std::string_view piece = message.get_raw(std::min<std::uint64_t>(message.left(), start_.bytes - filled_));
    std::memcpy(draft_.bytes + filled_, piece.data(), piece.size());
    filled_ += piece.size();
    if (filled_ < start_.bytes) return;

    const Chunk chunk{start_.label, draft_.bytes};
    message.require(is_sound(chunk));
    stored_ = {stored_.chunks + 1, stored_.rows + chunk.mark(partitions).rows};
    store_.add(start_.label, draft_);
  }
}

void ChunkAssembler::take_from_device(net::WireReader& message, const net::DeviceBytes& bytes) {
  message.require(store_.device() != nullptr && filled_ == start_.bytes);
  if (!bytes.memory) return take(message);
  const std::size_t table_bytes = Chunk::table_bytes(store_.range().size());
  start_ = message.get<Start>();
  filled_ = start_.bytes;
  message.require(start_.bytes == bytes.size && bytes.size >= table_bytes);

  // Only the host can check it, but records of one width are checked by their table alone.
  device::Workspace space(store_.device()->gpu());
  const std::size_t checked = layout_.has_fixed_width() ? table_bytes : bytes.size;
  char* const copy = space.allocate(device::Memory::pinned, checked);
  space.copy(device::Copy::to_host, copy, bytes.memory.get(), checked);
  space.wait();
  const Chunk chunk{start_.label, copy};
  message.require(is_sound(chunk));
  stored_ = {stored_.chunks + 1, stored_.rows + chunk.mark(store_.range().size()).rows};
  store_.add_from_device(start_.label, {copy, table_bytes}, bytes.memory.get(), bytes.size, space);
}

bool ChunkAssembler::is_sound(const Chunk& chunk) const {
  const std::uint32_t partitions = store_.range().size();
  Volume mark{.bytes = Chunk::table_bytes(partitions)};
  if (chunk.mark(0) != mark) return false;
  for (std::uint32_t number = 1; number <= partitions; ++number) {
    const Volume next = chunk.mark(number);
    if (next.bytes < mark.bytes || next.bytes > start_.bytes || next.rows < mark.rows) return false;
    if (!holds_records(chunk.bytes + mark.bytes, next - mark)) return false;
    mark = next;
  }
  return mark.bytes == start_.bytes;
}

bool ChunkAssembler::holds_records(const char* bytes, Volume volume) const {
  const RecordLayout layout = layout_;
  if (layout.has_fixed_width()) {
    std::uint64_t expected = 0;
    return !__builtin_mul_overflow(volume.rows, layout.least_bytes(), &expected) && expected == volume.bytes;
  }
  const char* const end = bytes + volume.bytes;
  for (std::uint64_t row = 0; row < volume.rows; ++row) {
    const Record record = std::exchange(bytes, layout.next_within(bytes, end));
    if (bytes == nullptr || (is_whole_ && !is_whole_(record))) return false;
  }
  return bytes == end;
}

}  // namespace fanfold::shuffle
