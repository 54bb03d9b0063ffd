#pragma once

#include <map>
#include <utility>

#include "tasks/states/peer_line.h"

namespace fanfold::tasks {

// Sends states to the peers that ask, with a few pieces under way for each. Only the service thread calls it.
class PeerServer {
 public:
  // One more transfer of several pieces is told that this runner is busy.
  static constexpr std::size_t kMostTransfers = 4;

  PeerServer(PeerLine& line, std::chrono::milliseconds patience) : line_(line), patience_(patience) {}

  // `state` is null if this runner lacks it.
  void answer(net::Rank peer, const PeerLabel& request, StateStore::State state);
  // For a state that is on its way here: settle() answers.
  void defer(net::Rank peer, const PeerLabel& request);
  void settle(StateId id, const StateStore::State& state);

  void on_received(net::Rank peer, const PeerLabel& label);
  void on_cancel(net::Rank peer, const PeerLabel& label);
  void forget(net::Rank peer);
  // Ends the transfers to peers that have gone silent.
  void expire(net::Deadline now);

 private:
  struct Transfer {
    PeerLabel request;
    StateStore::State state;
    std::size_t sent = 0;
    net::Deadline heard;
  };
  using Transfers = std::map<std::pair<net::Rank, std::uint64_t>, Transfer>;

  void send_piece(net::Rank peer, Transfer& transfer);
  Transfers::iterator end(Transfers::iterator transfer);

  PeerLine& line_;
  std::chrono::milliseconds patience_;
  Transfers transfers_;
  std::multimap<StateId, std::pair<net::Rank, PeerLabel>> deferred_;
};

}  // namespace fanfold::tasks
