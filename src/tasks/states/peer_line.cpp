#include "tasks/states/peer_line.h"

#include <algorithm>
#include <cstring>

#include "net/channels.h"
#include "net/wire.h"

namespace fanfold::tasks {

PeerLabel take_label(net::Event& event) {
  net::WireReader reader(event);
  const std::size_t piece_bytes = reader.get_raw(left_of(reader.left(), sizeof(PeerLabel))).size();
  const auto label = reader.get<PeerLabel>();
  reader.require(label.kind <= PeerLabel::Kind::busy && label.offset <= label.bytes);
  const bool is_piece = label.kind == PeerLabel::Kind::piece;
  reader.require(piece_bytes == (is_piece ? std::min(kPieceBytes, label.bytes - label.offset) : 0));
  event.message.resize(piece_bytes);
  return label;
}

void PeerLine::send(net::Rank to, const PeerLabel& label, std::string_view piece) {
  net::Buffer message = spare_.take(piece.size() + sizeof label);
  std::memcpy(std::ranges::copy(piece, message.data()).out, &label, sizeof label);
  transport_.send(to, net::channels::kStates, std::move(message));
}

std::optional<net::Event> PeerLine::receive(net::Deadline deadline) {
  return transport_.receive(net::channels::kStates, deadline);
}

}  // namespace fanfold::tasks
