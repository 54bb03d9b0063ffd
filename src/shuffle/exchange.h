#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "net/transport.h"
#include "shuffle/chunk_store.h"

namespace fanfold::shuffle {

// Moves chunks to the ranks that own them. A rank may send only against byte credits, which the receiver grants once
// their fingerprints agree and renews as it stores each chunk. A thread of its own receives, spilling if it must, so a
// rank drains even while its senders wait. The end is found by counting chunks, never by the order of arrival.
// Once anything has gone wrong, or a peer is lost or silent, every method throws the cause.
class Exchange {
 public:
  struct Options {
    net::Channel channel = 0;
    std::uint64_t fingerprint = 0;  // of all that the ranks must agree on
    std::size_t window = 0;         // the bytes that all peers together may have under way to this rank
    std::chrono::milliseconds patience = std::chrono::minutes(2);
  };

  Exchange(net::Transport& transport, ChunkStore& store, Options options);
  ~Exchange();

  // A message with room for a chunk of `bytes`, at chunk_in().
  static net::Buffer message_for(std::size_t bytes);
  static char* chunk_in(net::Buffer& message);

  // Any threads may send at once. It waits for credit.
  void send(net::Rank to, Label label, std::uint64_t rows, net::Buffer message);
  // Call it after the last send(). It returns once every chunk for this rank is in the store.
  void finish();
  void throw_any_failure();

 private:
  using Clock = std::chrono::steady_clock;
  struct Header;
  struct Count {
    bool operator==(const Count&) const = default;
    std::uint64_t chunks = 0;
    std::uint64_t rows = 0;
  };
  struct Peer {
    [[nodiscard]] bool has_finished() const { return announced && announced->chunks == received.chunks; }

    std::int64_t credit = 0;
    Count sent;
    Count received;
    std::optional<Count> announced;
    Clock::time_point heard = Clock::now();
  };

  void tell(net::Rank to, const Header& header);
  void tell_all(const Header& header);
  void receive_until_stopped();
  void handle(net::Rank from, const Header& header, const net::Buffer& message);
  std::uint64_t store_chunk(net::Rank from, Label label, const net::Buffer& message);
  void require_signs_of_life();
  template <class Condition>
  void wait_until(std::unique_lock<std::mutex>& lock, const Condition& condition);

  net::Transport& transport_;
  ChunkStore& store_;
  Options options_;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;  // guards what follows
  std::condition_variable changed_;
  std::vector<Peer> peers_;
  bool finished_sending_ = false;
  std::exception_ptr failure_;

  std::thread receiver_;
};

}  // namespace fanfold::shuffle
