#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "net/transport.h"

namespace fanfold::net {

// Steps that all ranks take together, in the same order, each on one thread at a time. None returns before all ranks
// have come to it. They only move bytes: whatever is summed is summed by the caller, in an order of its own. All throw
// JobError once a rank is lost.
class Collectives {
 public:
  // Part of the `total` bytes that a rank sends to this one. A sender's pieces come in order, and there is at least
  // one.
  struct Piece {
    Rank from;
    std::uint64_t total;
    std::uint64_t offset;
    std::string_view bytes;
  };
  // A multiple of the size of every number, so that none is cut in two.
  static constexpr std::size_t kPieceBytes = std::size_t{2} << 20;

  explicit Collectives(Transport& transport) : transport_(transport), early_(transport.ranks()) {}

  [[nodiscard]] Transport& transport() const { return transport_; }
  [[nodiscard]] Rank rank() const { return transport_.rank(); }
  [[nodiscard]] int ranks() const { return transport_.ranks(); }

  // Sends `outgoing[r]` to each rank r, itself included, with only a few pieces under way to each at a time.
  void exchange(std::span<const std::string_view> outgoing, FunctionRef<void(const Piece&)> take);

  // These give what arrived, by sender.
  std::vector<Buffer> all_to_all(std::span<const std::string_view> outgoing);
  std::vector<Buffer> all_gather(std::string_view own);
  std::vector<Buffer> gather(Rank to, std::string_view own);  // empty buffers on the other ranks

  Buffer broadcast(Rank from, std::string_view bytes);
  void barrier();

 private:
  class Round;

  Transport& transport_;
  std::uint64_t rounds_ = 0;
  std::string loss_;                       // which the transport tells of only once
  std::vector<std::deque<Buffer>> early_;  // by sender: messages of the next round
};

}  // namespace fanfold::net
