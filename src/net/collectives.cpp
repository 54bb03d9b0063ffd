#include "net/collectives.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "fanfold/trace.h"
#include "net/channels.h"
#include "net/wire.h"

namespace fanfold::net {
namespace {

const trace::Name kCollective("collective", 0, "bytes");
const trace::Name kWaitForRanks("wait for ranks", FANFOLD_TRACE_WAITING);

// What a rank may send to another before it is given credit for more.
constexpr std::uint64_t kWindowBytes = 2 * Collectives::kPieceBytes;

struct Header {
  enum class Kind : std::uint64_t { piece, credit };

  Kind kind;
  std::uint64_t round;
  std::uint64_t total = 0;
};

}  // namespace

class Collectives::Round {
 public:
  Round(Collectives& owner, std::span<const std::string_view> outgoing, FunctionRef<void(const Piece&)> take)
      : transport_(owner.transport_),
        early_(owner.early_),
        loss_(owner.loss_),
        number_(owner.rounds_++),
        outgoing_(outgoing),
        take_(take),
        peers_(outgoing.size()),
        open_(2 * (owner.ranks() - 1)) {}

  void run() {
    const Rank own = transport_.rank();
    for (int step = 1; step < transport_.ranks(); ++step) {
      const Rank to = (own + step) % transport_.ranks();
      do {
        send_piece(to);
      } while (peers_[to].sent < std::min<std::uint64_t>(outgoing_[to].size(), kWindowBytes));
    }
    take_({own, outgoing_[own].size(), 0, outgoing_[own]});
    for (Rank from = 0; from < transport_.ranks(); ++from) {
      for (Buffer& message : std::exchange(early_[from], {})) handle(from, std::move(message));
    }
    while (open_ > 0) {
      Event event = next_event();
      if (event.kind == Event::Kind::lost) {
        loss_ = text("rank {} was lost: {}", event.peer, event.cause);
        throw JobError(loss_);
      }
      handle(event.peer, std::move(event.message));
    }
  }

 private:
  struct Peer {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::optional<std::uint64_t> total;
  };

  Event next_event() {
    const trace::Scope waiting(kWaitForRanks);
    while (true) {
      // The transport reports a peer that falls silent, so this wait needs no limit of its own.
      auto event = transport_.receive(channels::kCollectives, Deadline::clock::now() + std::chrono::hours(1));
      if (event) return std::move(*event);
    }
  }

  void send_piece(Rank to) {
    const std::string_view all = outgoing_[to];
    const std::string_view piece = all.substr(peers_[to].sent, kPieceBytes);
    transport_.send(to, channels::kCollectives,
                    WireWriter().put(Header{Header::Kind::piece, number_, all.size()}).put_raw(piece).take());
    peers_[to].sent += piece.size();
    if (peers_[to].sent == all.size()) --open_;
  }

  void handle(Rank from, Buffer message) {
    WireReader reader(view_of(message), from);
    const auto header = reader.get<Header>();
    Peer& peer = peers_[from];
    if (header.round == number_ + 1) {
      early_[from].push_back(std::move(message));
      return;
    }
    reader.require(header.round == number_);
    if (header.kind == Header::Kind::credit) {
      reader.require(peer.sent < outgoing_[from].size());
      send_piece(from);
      return;
    }
    reader.require(header.kind == Header::Kind::piece && peer.total != peer.received &&
                   peer.total.value_or(header.total) == header.total &&
                   reader.left() == std::min<std::uint64_t>(header.total - peer.received, kPieceBytes));
    peer.total = header.total;
    if (header.total - peer.received > kWindowBytes) {
      transport_.send(from, channels::kCollectives, WireWriter().put(Header{Header::Kind::credit, number_}).take());
    }
    const Piece piece{from, header.total, peer.received, reader.get_rest()};
    take_(piece);
    peer.received += piece.bytes.size();
    if (peer.received == header.total) --open_;
  }

  Transport& transport_;
  std::vector<std::deque<Buffer>>& early_;
  std::string& loss_;
  std::uint64_t number_;
  std::span<const std::string_view> outgoing_;
  FunctionRef<void(const Piece&)> take_;
  std::vector<Peer> peers_;
  int open_;  // streams, to and from the peers
};

void Collectives::exchange(std::span<const std::string_view> outgoing, FunctionRef<void(const Piece&)> take) {
  if (std::ssize(outgoing) != ranks()) bug("an exchange needs something for each rank");
  if (!loss_.empty()) throw JobError(loss_);
  std::optional<trace::Scope> traced;
  if (ranks() > 1) {
    std::int64_t bytes = -std::ssize(outgoing[rank()]);
    for (const std::string_view part : outgoing) bytes += std::ssize(part);
    traced.emplace(kCollective, bytes);
  }
  Round(*this, outgoing, take).run();
}

std::vector<Buffer> Collectives::all_to_all(std::span<const std::string_view> outgoing) {
  // They grow as bytes arrive, so a false total costs no memory.
  std::vector<WireWriter> incoming(ranks());
  exchange(outgoing, [&](const Piece& piece) { incoming[piece.from].put_raw(piece.bytes); });
  std::vector<Buffer> arrived(ranks());
  std::ranges::transform(incoming, arrived.begin(), &WireWriter::take);
  return arrived;
}

std::vector<Buffer> Collectives::all_gather(std::string_view own) { return all_to_all(std::vector(ranks(), own)); }

std::vector<Buffer> Collectives::gather(Rank to, std::string_view own) {
  std::vector<std::string_view> outgoing(ranks());
  outgoing[to] = own;
  return all_to_all(outgoing);
}

Buffer Collectives::broadcast(Rank from, std::string_view bytes) {
  return std::move(all_gather(rank() == from ? bytes : std::string_view())[from]);
}

void Collectives::barrier() { all_gather({}); }

}  // namespace fanfold::net
