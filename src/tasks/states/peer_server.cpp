#include "tasks/states/peer_server.h"

#include "base/wire.h"
#include "tasks/states/events.h"

namespace fanfold::tasks {
namespace {

using Kind = PeerLabel::Kind;

constexpr int kPiecesUnderWay = 4;

}  // namespace

void PeerServer::answer(net::Rank peer, const PeerLabel& request, StateStore::State state) {
  const bool is_long = state && state->size() > kPieceBytes;
  if (!state || (is_long && request.kind == Kind::ask && transfers_.size() >= kMostTransfers)) {
    line_.send(peer, {state ? Kind::busy : Kind::lacks, request.transfer, request.id});
    return;
  }
  const auto [place, is_new] = transfers_.try_emplace({peer, request.transfer});
  if (!is_new) return;
  Transfer& transfer = place->second;
  transfer = {.request = request, .state = std::move(state), .heard = net::Deadline::clock::now()};
  state_events::kSend.begin(static_cast<std::int64_t>(transfer.state->size()));
  send_piece(peer, transfer);
  for (int piece = 1; piece < kPiecesUnderWay && transfer.sent < transfer.state->size(); ++piece) {
    send_piece(peer, transfer);
  }
  if (!is_long) end(place);
}

void PeerServer::defer(net::Rank peer, const PeerLabel& request) {
  deferred_.emplace(request.id, std::pair(peer, request));
}

void PeerServer::settle(StateId id, const StateStore::State& state) {
  while (const auto request = deferred_.extract(id)) answer(request.mapped().first, request.mapped().second, state);
}

void PeerServer::on_received(net::Rank peer, const PeerLabel& label) {
  const auto found = transfers_.find({peer, label.transfer});
  if (found == transfers_.end()) {
    if (label.offset < label.bytes) line_.send(peer, {Kind::busy, label.transfer, label.id});
    return;
  }
  Transfer& transfer = found->second;
  transfer.heard = net::Deadline::clock::now();
  if (transfer.sent < transfer.state->size()) {
    send_piece(peer, transfer);
  } else if (label.offset == transfer.sent) {
    end(found);
  }
}

void PeerServer::on_cancel(net::Rank peer, const PeerLabel& label) {
  if (const auto found = transfers_.find({peer, label.transfer}); found != transfers_.end()) end(found);
  std::erase_if(deferred_, [&](const auto& entry) {
    return entry.second.first == peer && entry.second.second.transfer == label.transfer;
  });
}

void PeerServer::forget(net::Rank peer) {
  for (auto next = transfers_.lower_bound({peer, 0}); next != transfers_.end() && next->first.first == peer;) {
    next = end(next);
  }
  std::erase_if(deferred_, [&](const auto& entry) { return entry.second.first == peer; });
}

void PeerServer::expire(net::Deadline now) {
  for (auto next = transfers_.begin(); next != transfers_.end();) {
    const bool is_over = next->second.request.kind == Kind::ask && now - next->second.heard > patience_;
    next = is_over ? end(next) : std::next(next);
  }
}

void PeerServer::send_piece(net::Rank peer, Transfer& transfer) {
  const std::string_view piece = view_of(*transfer.state).substr(transfer.sent, kPieceBytes);
  line_.send(peer, {Kind::piece, transfer.request.transfer, transfer.request.id, transfer.state->size(), transfer.sent},
             piece);
  transfer.sent += piece.size();
}

PeerServer::Transfers::iterator PeerServer::end(Transfers::iterator transfer) {
  state_events::kSend.end(static_cast<std::int64_t>(transfer->second.state->size()));
  return transfers_.erase(transfer);
}

}  // namespace fanfold::tasks
