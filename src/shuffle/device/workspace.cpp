#include "shuffle/device/workspace.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "shuffle/device/chunk_tier.h"

namespace fanfold::shuffle::device {
namespace {

constexpr std::size_t kStageBytes = std::size_t{512} << 10;

// Two pinned buffers: the host works on one while the other is copied.
struct Stages {
  Stages(Workspace& space, std::size_t all_bytes)
      : bytes(std::min(all_bytes, kStageBytes)),
        current(space.allocate(Memory::pinned, bytes)),
        other(all_bytes > bytes ? space.allocate(Memory::pinned, bytes) : current) {}

  void swap() { std::swap(current, other); }

  std::size_t bytes;
  char* current;
  char* other;
};

}  // namespace

Workspace::~Workspace() {
  try {
    wait();
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): CUDA reports it again to every later call
  }
  blocks_.clear();
  gpu_.return_stream(stream_);
}

char* Workspace::allocate(Memory kind, std::size_t bytes) {
  if (kind == Memory::pinned) return blocks_.emplace_back(gpu_.pinned().take(bytes)).get();
  const std::size_t wanted = device_bytes_ + aligned(std::max<std::size_t>(bytes, 1));
  Pool::Block block;
  if (wanted <= gpu_.pool().capacity()) {
    do {
      block = gpu_.pool().take(bytes);
    } while (!block && gpu_.tier_ != nullptr && gpu_.tier_->spill_oldest());
  }
  if (!block) {
    bytes_refused_ = wanted;
    throw std::bad_alloc();
  }
  device_bytes_ = wanted;
  return blocks_.emplace_back(std::move(block)).get();
}

void Workspace::copy_pieces(std::span<const Piece> pieces) {
  auto* list = reinterpret_cast<Piece*>(allocate(Memory::pinned, pieces.size_bytes()));
  std::copy(pieces.begin(), pieces.end(), list);
  runtime().copy_pieces(list, pieces.size(), stream_);
}

void Workspace::upload(char* to, std::span<const std::string_view> from) {
  std::size_t left = 0;
  for (const std::string_view stretch : from) left += stretch.size();
  Stages stages(*this, left);
  std::size_t filled = 0;
  for (std::string_view stretch : from) {
    while (!stretch.empty()) {
      const std::size_t taken = stretch.copy(stages.current + filled, stages.bytes - filled);
      stretch.remove_prefix(taken);
      filled += taken;
      left -= taken;
      if (filled < stages.bytes && left > 0) continue;
      wait();
      copy(Copy::to_device, to, stages.current, filled);
      to += std::exchange(filled, 0);
      stages.swap();
    }
  }
  wait();
}

void Workspace::download(char* to, const char* from, std::size_t bytes) {
  Stages stages(*this, bytes);
  copy(Copy::to_host, stages.current, from, stages.bytes);
  for (std::size_t done = 0; done < bytes; stages.swap()) {
    const std::size_t arriving = std::min(stages.bytes, bytes - done);
    const std::size_t next = done + arriving;
    wait();
    copy(Copy::to_host, stages.other, from + next, std::min(stages.bytes, bytes - next));
    std::memcpy(to + done, stages.current, arriving);
    done = next;
  }
}

}  // namespace fanfold::shuffle::device
