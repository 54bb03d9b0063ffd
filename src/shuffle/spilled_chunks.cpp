#include "shuffle/spilled_chunks.h"

#include <algorithm>
#include <array>

#include "base/descriptor.h"
#include "base/memory.h"

namespace fanfold::shuffle {

SpilledChunks::SpilledChunks(std::uint32_t partitions, std::string folder, std::uint32_t most_files)
    : folder_(std::move(folder)), shelves_(std::min(partitions, most_files)), volumes_(partitions) {
  for (std::size_t at = 0; at < shelves_.size(); ++at) {
    shelves_[at].range = PartitionRange{0, partitions}.share(at, shelves_.size());
  }
}

std::size_t SpilledChunks::shelf_of(std::uint32_t partition) const {
  return partition * shelves_.size() / volumes_.size();
}

void SpilledChunks::write(std::vector<Chunk> chunks) {
  std::ranges::sort(chunks, {}, [](const Chunk& chunk) { return chunk.label.first; });
  const auto leaves_gap = [](const Chunk& left, const Chunk& right) { return left.label.end != right.label.first; };
  // Writes to one file take turns, so threads that spill together start at different ones.
  const std::size_t first_shelf = 3 * writes_++;
  for (std::size_t turn = 0; turn < shelves_.size(); ++turn) {
    for (auto first = chunks.begin(); first != chunks.end();) {
      auto end = std::adjacent_find(first, chunks.end(), leaves_gap);
      if (end != chunks.end()) ++end;
      write_joined({first, end}, shelves_[(first_shelf + turn) % shelves_.size()]);
      first = end;
    }
  }
}

void SpilledChunks::write_joined(std::span<const Chunk> chunks, Shelf& shelf) {
  const PartitionRange range = shelf.range;
  std::vector<Volume> table(range.size() + 1, {.bytes = Chunk::table_bytes(range.size())});
  std::vector<std::string_view> pieces{{reinterpret_cast<const char*>(table.data()), table.front().bytes}};
  for (std::uint32_t at = 0; at < range.size(); ++at) {
    table[at + 1] = table[at];
    for (const Chunk& chunk : chunks) {
      const Volume start = chunk.mark(range.first + at);
      const Volume volume = chunk.mark(range.first + at + 1) - start;
      if (volume.rows > 0) pieces.emplace_back(chunk.bytes + start.bytes, volume.bytes);
      table[at + 1] += volume;
    }
  }
  if (table.back().rows == 0) return;

  std::unique_lock lock(mutex_);
  if (!shelf.file) shelf.file = std::make_shared<SpillFile>(folder_);
  lock.unlock();
  const std::uint64_t offset = shelf.file->append(pieces);
  lock.lock();
  shelf.chunks.push_back({{chunks.front().label.first, chunks.back().label.end}, offset});
  for (std::uint32_t at = 0; at < range.size(); ++at) volumes_[range.first + at] += table[at + 1] - table[at];
}

void SpilledChunks::find_extents(std::uint32_t partition, const SpillFile& file,
                                 std::vector<LabelledExtent>& extents) const {
  const Shelf& shelf = shelves_[shelf_of(partition)];
  for (const auto& [label, offset] : shelf.chunks) {
    std::array<Volume, 2> marks;
    file.read(offset + ((partition - shelf.range.first) * sizeof(Volume)),
              {reinterpret_cast<char*>(marks.data()), sizeof marks});
    const Extent extent{.volume = marks[1] - marks[0], .file = &file, .offset = offset + marks[0].bytes};
    if (extent.volume.rows > 0) extents.push_back({label, extent});
  }
}

void SpilledChunks::add_extents(std::uint32_t partition, std::vector<LabelledExtent>& extents) {
  // The system's own reading ahead serves smaller partitions, since it reaches into the next.
  constexpr std::uint64_t kLeastReadAhead = 4 * kMiB;
  if (volumes_[partition].rows == 0) return;
  std::unique_lock lock(mutex_);
  const SpillFile& file = *shelves_[shelf_of(partition)].file;
  if (volumes_[partition].bytes >= kLeastReadAhead) {
    const bool follows_on = partition + 1 >= ahead_.first && partition < ahead_.end;
    ahead_ = {partition + 1, follows_on ? ahead_.end : partition + 1};
    ahead_changed_.notify_all();
    if (!reader_ahead_.joinable())
      reader_ahead_ = std::jthread([this](const std::stop_token& stop) { read_ahead(stop); });
  }
  lock.unlock();
  find_extents(partition, file, extents);
}

std::uint64_t SpilledChunks::bytes_read_ahead() const {
  std::uint64_t bytes = 0;
  for (std::uint32_t partition = ahead_.first; partition < ahead_.end; ++partition) bytes += volumes_[partition].bytes;
  return bytes;
}

// Into the page cache, so that the disk works while partitions are sorted and written. Asking can block, hence the
// thread.
void SpilledChunks::read_ahead(const std::stop_token& stop) try {
  const std::uint64_t most = std::min(default_memory_limit() / 8, 512 * kMiB);
  std::unique_lock lock(mutex_);
  while (ahead_changed_.wait(lock, stop, [&] {
    return ahead_.end < volumes_.size() && bytes_read_ahead() < most / 2;
  }) && !stop.stop_requested()) {
    const std::uint32_t partition = ahead_.end++;
    std::shared_ptr<SpillFile> file = shelves_[shelf_of(partition)].file;
    lock.unlock();
    std::vector<LabelledExtent> extents;
    if (file) find_extents(partition, *file, extents);
    std::uint64_t room = most / 2;
    for (const auto& [label, extent] : extents) {
      const std::uint64_t bytes = std::min(room, extent.volume.bytes);
      advise_reading(file->descriptor(), extent.offset, bytes);
      room -= bytes;
    }
    file.reset();
    lock.lock();
  }
} catch (const std::exception&) {
  return;  // whoever reads the partition will meet the cause too
}

void SpilledChunks::release(std::uint32_t partition) {
  Shelf& shelf = shelves_[shelf_of(partition)];
  if (++shelf.released < shelf.range.size()) return;
  // Closing a large file is slow, so it happens once the lock has gone.
  std::shared_ptr<SpillFile> closing;
  const std::scoped_lock lock(mutex_);
  closing.swap(shelf.file);
}

}  // namespace fanfold::shuffle
