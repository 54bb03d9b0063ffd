#pragma once

#include <cstdint>
#include <string_view>

#include "base/memory.h"
#include "tasks/states/buffer_pool.h"

namespace fanfold::tasks {

// What ends every message between stores. A piece's bytes come before it, so that a state of one piece needs no copy.
struct PeerLabel {
  enum class Kind : std::uint64_t {
    wake,  // from a store to its own service thread
    // From the one that fetches:
    ask,
    insist,    // it has no folder to fall back on, so the answer is never `busy`
    received,  // all before `offset`
    cancel,
    // From the one that serves:
    piece,
    lacks,
    busy
  };

  Kind kind = Kind::wake;
  std::uint64_t transfer = 0;  // numbered by the one that fetches
  StateId id;
  std::uint64_t bytes = 0;  // of the whole state
  std::uint64_t offset = 0;
};

// With its label, a piece fills one huge page.
inline constexpr std::size_t kPieceBytes = (2 * kMiB) - sizeof(PeerLabel);

// Takes the label off a message. Throws JobError if it is malformed.
PeerLabel take_label(net::Event& event);

// A store's end of the transport. Any thread may call any method.
class PeerLine {
 public:
  explicit PeerLine(net::Transport& transport) : transport_(transport) {}

  [[nodiscard]] net::Rank rank() const { return transport_.rank(); }
  void send(net::Rank to, const PeerLabel& label, std::string_view piece = {});
  std::optional<net::Event> receive(net::Deadline deadline);
  // The memory of a piece that arrived takes one that leaves.
  void recycle(net::Buffer message) { spare_.give(std::move(message)); }

 private:
  net::Transport& transport_;
  BufferPool spare_{8};
};

}  // namespace fanfold::tasks
