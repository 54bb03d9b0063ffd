#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "net/transport.h"
#include "shuffle/chunk_assembler.h"

namespace fanfold::shuffle {

// In bytes, with other ranks.
struct Traffic {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

// Moves chunks to the ranks that own them, in messages of about one size: small chunks share one, and a large one takes
// several. A rank may send only against byte credits, which the receiver renews as it stores each message. A thread of
// its own receives, spilling if it must, so a rank drains even while its senders wait. The end is found by counting
// chunks, never by the order of arrival. Once anything has gone wrong, or a peer is lost, every method throws the
// cause.
class Exchange {
 public:
  static constexpr std::size_t kMostMessageBytes = std::size_t{2} << 20;
  static constexpr std::size_t kLeastMessageBytes = std::size_t{16} << 10;

  // `window` is the bytes that all peers together may have under way to this rank. Messages that are being filled take
  // half as much again.
  Exchange(net::Transport& transport, net::Channel channel, const ChunkAssembler& assembler, std::size_t window);
  ~Exchange();

  // Any threads may send at once. It waits for credit.
  void send(net::Rank to, Label label, std::uint64_t rows, std::string_view chunk);
  // As a message of its own, for a transport that reaches devices.
  void send(net::Rank to, Label label, std::uint64_t rows, const net::DeviceBytes& chunk);
  // Call it after the last send(). It returns once every chunk for this rank is in the store.
  Traffic finish();
  void throw_any_failure();

 private:
  struct Header;
  struct Outbox {
    std::mutex mutex;
    net::Buffer message;  // empty, or with a header
    ChunkCount sent;
  };
  struct Peer {
    std::int64_t credit = 0;
    bool has_finished = false;
  };

  void tell(net::Rank to, const Header& header);
  void append(net::Rank to, std::string_view bytes);
  void flush(net::Rank to);
  void spend_credit(net::Rank to, std::size_t bytes);
  void receive_until_stopped();
  void handle(net::Event event);
  template <class Condition>
  void wait_until(std::unique_lock<std::mutex>& lock, const Condition& condition);

  net::Transport& transport_;
  net::Channel channel_;
  std::size_t message_bytes_;
  std::vector<Outbox> outboxes_;
  std::vector<ChunkAssembler> assemblers_;  // the receiver's, by peer
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;  // guards what follows
  std::condition_variable changed_;
  std::vector<Peer> peers_;
  std::vector<net::Buffer> spare_;  // messages that arrived, to be filled again: fresh memory costs page faults
  Traffic traffic_;
  std::exception_ptr failure_;

  std::thread receiver_;
};

}  // namespace fanfold::shuffle
