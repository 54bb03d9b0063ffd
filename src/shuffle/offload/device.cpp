#include "shuffle/offload/device.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/memory.h"
#include "net/gang/hosts.h"
#include "net/wire.h"
#include "shuffle/device/workspace.h"
#include "shuffle/offload/provider.h"

namespace fanfold::shuffle {
namespace {

// A pool of its own, so that what a transport holds never stands in the way of work. It lives as long as any of its
// blocks, which after a failure may be longer than the job.
class Dock final : public net::DeviceMemory, public std::enable_shared_from_this<Dock> {
 public:
  Dock(std::shared_ptr<device::Runtime> runtime, std::size_t bytes, bool is_cuda)
      : runtime_(std::move(runtime)), pool_(*runtime_, bytes), is_cuda_(is_cuda) {}

  [[nodiscard]] bool is_cuda() const override { return is_cuda_; }

  bool select() noexcept override try {
    runtime_->select();
    return true;
  } catch (const device::Failure&) {
    return false;
  }

  net::DeviceBytes allocate(std::size_t bytes) override {
    struct Loan {
      std::shared_ptr<Dock> dock;
      device::Pool::Block block;
    };
    const auto loan = std::make_shared<Loan>(shared_from_this(), pool_.take(bytes));
    if (!loan->block) return {};
    return {{loan, loan->block.get()}, bytes};
  }

 private:
  std::shared_ptr<device::Runtime> runtime_;
  device::Pool pool_;
  bool is_cuda_;
};

struct Alike {
  int before = 0;
  int all = 0;
};

// The ranks that have the same word.
Alike count_alike(net::Collectives& all, std::string_view word) {
  Alike alike;
  const std::vector<net::Buffer> words = all.all_gather(word);
  for (net::Rank rank = 0; rank < all.ranks(); ++rank) {
    if (net::view_of(words[rank]) != word) continue;
    ++alike.all;
    if (rank < all.rank()) ++alike.before;
  }
  return alike;
}

}  // namespace

Device::Device(const Options& options, net::Collectives& all) {
  const Provider provider(options.kind);
  const std::string host = net::Site::here().host;
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  runtime_ = provider.open(count_alike(all, host + (visible != nullptr ? visible : "")).before % provider.gpus());
  algorithms_ = &provider.algorithms();

  // Ranks that share a GPU look at it after all have their contexts, and before any has its pool.
  const int sharers = count_alike(all, host + runtime_->identity()).all;
  memory_ = options.memory != 0 ? options.memory : std::max(runtime_->free_bytes() / 5 * 4 / sharers, kLeastMemory);
  const bool can = provider.shows_memory() && all.transport().reaches_devices(provider.is_cuda());
  const bool is_direct = count_alike(all, can ? "direct" : "staged").all == all.ranks() && can && all.ranks() > 1;

  const std::size_t dock_bytes = is_direct ? std::min(memory_ / 8, 256 * kMiB) : 0;
  gpu_ = std::make_unique<device::Gpu>(*runtime_, memory_ - dock_bytes);
  spill_limit_ = options.spill_limit != 0 ? options.spill_limit : gpu_->pool().capacity() / 4 * 3;
  settle_room();
  if (!is_direct) return;
  dock_ = std::make_shared<Dock>(runtime_, dock_bytes, provider.is_cuda());
  all.transport().receive_into(dock_);
}

net::DeviceBytes Device::room_to_send(std::size_t bytes) { return dock_ ? dock_->allocate(bytes) : net::DeviceBytes(); }

void Device::read(std::span<const device::Piece> pieces) {
  const std::size_t most = std::min(room_, 4 * kMiB);
  std::vector<device::Piece> together;
  std::size_t bytes = 0;
  for (device::Piece piece : pieces) {
    while (piece.bytes > 0) {
      const std::size_t part = std::min(piece.bytes, most - bytes);
      together.push_back({piece.to, piece.from, part});
      piece = {piece.to + part, piece.from + part, piece.bytes - part};
      bytes += part;
      if (bytes < most) continue;
      read_together(together, std::exchange(bytes, 0));
      together.clear();
    }
  }
  if (bytes > 0) read_together(together, bytes);
}

// A partition has a small piece in every chunk, and a copy for each would cost more than its bytes.
void Device::read_together(std::span<const device::Piece> pieces, std::size_t bytes) {
  const bool fitted = gpu_->run([&](device::Workspace& space) {
    char* const gathered = space.allocate(device::Memory::device, bytes);
    char* pinned = space.allocate(device::Memory::pinned, bytes);
    std::vector moves(pieces.begin(), pieces.end());
    for (char* to = gathered; device::Piece& move : moves) move.to = std::exchange(to, to + move.bytes);
    space.copy_pieces(moves);
    space.copy(device::Copy::to_host, pinned, gathered, bytes);
    space.wait();
    for (const device::Piece& piece : pieces)
      std::memcpy(piece.to, std::exchange(pinned, pinned + piece.bytes), piece.bytes);
  });
  if (!fitted) bug("the device has lost the room that was kept for reading");
}

void Device::fail_for_room(std::string_view work) const {
  fail<JobError>("{} takes more than the device's pool of {}; raise --device-memory, or use --device cpu", work,
                 size_text(memory_));
}

}  // namespace fanfold::shuffle
