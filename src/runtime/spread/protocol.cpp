#include "runtime/spread/protocol.h"

#include <algorithm>

#include "base/error.h"
#include "net/collectives.h"

namespace fanfold::runtime::spread {
namespace {

// A message's first byte. Those of the queue's own are all below `piece`.
enum class Mark : std::uint8_t { of_queue = 0, piece = 0xfe, last_piece = 0xff };

constexpr auto kTick = std::chrono::milliseconds(25);

}  // namespace

void Tap::tell(net::Rank to, std::string_view heading, std::string_view body) {
  const std::scoped_lock lock(telling_);
  do {
    const std::string_view piece = body.substr(0, net::Collectives::kPieceBytes);
    body.remove_prefix(piece.size());
    net::WireWriter message;
    message.put(body.empty() ? Mark::last_piece : Mark::piece).put_raw(std::exchange(heading, {})).put_raw(piece);
    transport_.send(to, outgoing_, message.take());
  } while (!body.empty());
}

void Tap::send(net::Rank to, net::Channel channel, net::Buffer message) {
  transport_.send(to, channel, std::move(message));
}

std::optional<net::Event> Tap::receive(net::Channel channel, net::Deadline deadline) {
  if (duties_.tick) {
    if (const net::Deadline now = net::Deadline::clock::now(); now >= next_tick_) {
      next_tick_ = now + kTick;
      duties_.tick();
    }
    deadline = std::min(deadline, next_tick_);
  }
  while (std::optional<net::Event> event = transport_.receive(channel, has_news_ ? net::Deadline() : deadline)) {
    if (!intercept(*event)) return event;
  }
  if (deadline != net::Deadline()) has_news_ = false;
  return std::nullopt;
}

bool Tap::intercept(net::Event& event) {
  if (event.kind == net::Event::Kind::lost) {
    pieces_.erase(event.peer);
    if (is_gang_) event = {event.kind, kRoot, {}, text("rank {} was lost: {}", event.peer, event.cause)};
    if (event.peer == kRoot) duties_.lose_root();
    return false;
  }
  if (event.message.empty() || static_cast<Mark>(event.message[0]) < Mark::piece) return false;
  net::WireReader in(event);
  if (in.get<Mark>() == Mark::piece) {
    pieces_[event.peer].put_raw(in.get_rest());
    return true;
  }
  auto earlier = pieces_.extract(event.peer);
  if (earlier) in = net::WireReader(earlier.mapped().put_raw(in.get_rest()).bytes(), event.peer);
  has_news_ = true;
  duties_.hear(event.peer, in);
  return true;
}

}  // namespace fanfold::runtime::spread
