// The part of Shuffler that runs on a device.

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/memory.h"
#include "fanfold/trace.h"
#include "shuffle/device/workspace.h"
#include "shuffle/offload/device.h"
#include "shuffle/offload/sorter.h"
#include "shuffle/shuffler.h"

namespace fanfold::shuffle {
namespace {

using device::Copy;
using device::Memory;

const trace::Name kPartition("partition on device", 0, "rows");

// One rank's chunk of a batch.
struct Share {
  net::Rank rank;
  PartitionRange range;
  std::uint64_t rows;
  std::size_t bytes;
  net::DeviceBytes direct;  // if it goes straight to another device
  char* on_device = nullptr;
  char* on_host = nullptr;  // all of it if it leaves that way, and its table if it stays
};

}  // namespace

void Shuffler::insert(Label label, const device::Batch& batch) {
  if (label.end - label.first != static_cast<std::int64_t>(batch.rows)) bug("a batch's label does not fit its rows");
  if (batch.rows > 0) insert_rows(label, batch, 0);
}

// The batch's rows from `first` on, in halves if they do not fit.
void Shuffler::insert_rows(Label label, const device::Batch& batch, std::size_t first) {
  if (exchange_) exchange_->throw_any_failure();
  Device& device = *plan_.device;
  const std::int64_t rows = label.end - label.first;
  if (deal_on_device(label, batch, first)) {
    device.counts().rows_partitioned += rows;
    return;
  }
  if (rows == 1) device.fail_for_room(text("dealing a single row into {} partitions", plan_.partitions));
  ++device.counts().batches_split;
  insert_rows({label.first, label.first + (rows / 2)}, batch, first);
  insert_rows({label.first + (rows / 2), label.end}, batch, first + (rows / 2));
}

bool Shuffler::deal_on_device(Label label, const device::Batch& batch, std::size_t first) {
  const trace::Scope partitioning(kPartition, label.end - label.first);
  Device& device = *plan_.device;
  std::vector<Share> shares;  // which must outlive the stream's work
  return device.gpu().run([&](device::Workspace& space) {
    const auto dealing = device.algorithms().deal(device::upload(batch, first, label.end - label.first, space),
                                                  plan_.layout, plan_.partitions, plan_.unwanted, space);
    shares.clear();
    std::vector<device::ChunkPlace> places;
    for (int step = 0; step < transport_.ranks(); ++step) {
      const net::Rank rank = (transport_.rank() + step) % transport_.ranks();
      const PartitionRange range = range_of(rank);
      if (range.size() == 0) continue;
      const Volume volume = dealing->volume(range.first, range.end);
      Share& share = shares.emplace_back(rank, range, volume.rows, Chunk::table_bytes(range.size()) + volume.bytes);
      if (step > 0) share.direct = device.room_to_send(share.bytes);
      share.on_device = share.direct.memory ? share.direct.memory.get() : space.allocate(Memory::device, share.bytes);
      places.push_back({range.first, range.end, share.on_device});
    }
    std::ranges::sort(places, {}, &device::ChunkPlace::first);
    dealing->write(places);

    const std::size_t table_bytes = Chunk::table_bytes(store_.range().size());
    for (Share& share : shares) {
      if (share.direct.memory) continue;
      const std::size_t bytes = share.rank == transport_.rank() ? table_bytes : share.bytes;
      share.on_host = space.allocate(Memory::pinned, bytes);
      space.copy(Copy::to_host, share.on_host, share.on_device, bytes);
    }
    space.wait();  // a transport knows nothing of streams

    for (Share& share : shares) {
      if (share.rank == transport_.rank()) {
        store_.add_from_device(label, {share.on_host, table_bytes}, share.on_device, share.bytes, space);
      } else if (share.direct.memory) {
        exchange_->send(share.rank, label, share.rows, std::exchange(share.direct, {}));
        device.counts().bytes_sent_directly += share.bytes;
      } else {
        exchange_->send(share.rank, label, share.rows, std::string_view(share.on_host, share.bytes));
        device.counts().bytes_through_host += share.bytes;
      }
    }
  });
}

// Chunks cannot move once partitions are being read, so those that would be in the way of a sort go now.
void Shuffler::make_room_on_device() {
  Device& device = *plan_.device;
  device.gpu().pinned().trim();
  std::size_t room = 0;
  for (std::uint32_t partition = store_.range().first; partition < store_.range().end; ++partition) {
    const Volume volume = store_.volume(partition);
    room = std::max(room, DeviceSorter::room_for(volume, std::min(volume.rows, store_.chunks_added())));
  }
  if (plan_.layout.order_width == 0) room = std::min(room, std::max(device.memory() / 4, 64 * kKiB));
  store_.free_on_device(room);
  device.settle_room();
}

}  // namespace fanfold::shuffle
