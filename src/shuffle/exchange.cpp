#include "shuffle/exchange.h"

#include <algorithm>

#include "base/error.h"
#include "fanfold/trace.h"

namespace fanfold::shuffle {
namespace {

const trace::Name kSend("send", 0, "bytes");
const trace::Name kReceive("receive", 0, "bytes");
const trace::Name kWaitForCredit("wait for credit", FANFOLD_TRACE_WAITING);
const trace::Name kWaitForRanks("wait for ranks", FANFOLD_TRACE_WAITING);

}  // namespace

// Starts every message. Only a chunk has anything after it.
struct Exchange::Header {
  enum class Kind : std::uint64_t { hello, credit, chunk, finished, heartbeat };

  Kind kind;
  std::uint64_t number = 0;  // the fingerprint, or the bytes of credit
  Label label;
  Count count;
};

namespace {

[[noreturn]] void malformed(net::Rank from) { fail<JobError>("rank {} sent a malformed message", from); }

}  // namespace

Exchange::Exchange(net::Transport& transport, ChunkStore& store, Options options)
    : transport_(transport), store_(store), options_(options), peers_(transport.ranks()) {
  peers_[transport_.rank()].announced = Count{};
  tell_all({Header::Kind::hello, options_.fingerprint});
  receiver_ = std::thread([this] {
    fanfold_trace_thread_role("receiver");
    try {
      receive_until_stopped();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
      changed_.notify_all();
    }
  });
}

Exchange::~Exchange() {
  stopping_ = true;
  tell(transport_.rank(), {Header::Kind::heartbeat});
  receiver_.join();
}

net::Buffer Exchange::message_for(std::size_t bytes) { return net::Buffer(sizeof(Header) + bytes); }

char* Exchange::chunk_in(net::Buffer& message) { return message.data() + sizeof(Header); }

void Exchange::tell(net::Rank to, const Header& header) {
  net::Buffer message = message_for(0);
  std::memcpy(message.data(), &header, sizeof header);
  transport_.send(to, options_.channel, std::move(message));
}

void Exchange::tell_all(const Header& header) {
  for (net::Rank to = 0; to < transport_.ranks(); ++to) {
    if (to != transport_.rank()) tell(to, header);
  }
}

template <class Condition>
void Exchange::wait_until(std::unique_lock<std::mutex>& lock, const Condition& condition) {
  changed_.wait(lock, [&] { return failure_ || condition(); });
  if (failure_) std::rethrow_exception(failure_);
}

void Exchange::throw_any_failure() {
  std::unique_lock lock(mutex_);
  wait_until(lock, [] { return true; });
}

void Exchange::send(net::Rank to, Label label, std::uint64_t rows, net::Buffer message) {
  trace::Scope sending(kSend, to);
  sending.close_with(std::ssize(message));
  const Header header{.kind = Header::Kind::chunk, .label = label};
  std::memcpy(message.data(), &header, sizeof header);
  std::unique_lock lock(mutex_);
  Peer& peer = peers_[to];
  // Any credit will do, or a chunk larger than the window could never go.
  std::optional<trace::Scope> waiting;
  if (peer.credit <= 0) waiting.emplace(kWaitForCredit, to);
  wait_until(lock, [&] { return peer.credit > 0; });
  waiting.reset();
  peer.credit -= std::ssize(message);
  peer.sent = {peer.sent.chunks + 1, peer.sent.rows + rows};
  lock.unlock();
  transport_.send(to, options_.channel, std::move(message));
}

void Exchange::finish() {
  for (net::Rank to = 0; to < transport_.ranks(); ++to) {
    if (to != transport_.rank()) tell(to, {.kind = Header::Kind::finished, .count = peers_[to].sent});
  }
  const trace::Scope waiting(kWaitForRanks);
  std::unique_lock lock(mutex_);
  finished_sending_ = true;
  wait_until(lock, [&] { return std::ranges::all_of(peers_, &Peer::has_finished); });
  for (net::Rank from = 0; from < transport_.ranks(); ++from) {
    const Peer& peer = peers_[from];
    if (peer.announced == peer.received) continue;
    fail<JobError>("rank {} sent {} rows, but {} arrived", from, peer.announced->rows, peer.received.rows);
  }
}

void Exchange::receive_until_stopped() {
  const Clock::duration beat = options_.patience / 8;
  Clock::time_point next_beat = Clock::now() + beat;
  while (!stopping_) {
    const std::optional<net::Event> event = transport_.receive(options_.channel, next_beat);
    if (!event) {
      // Only with nothing left to read can silence be blamed on a peer.
      require_signs_of_life();
    } else if (event->kind == net::Event::Kind::lost) {
      fail<JobError>("rank {} was lost: {}", event->peer, event->cause);
    } else {
      Header header{};
      if (event->message.size() < sizeof header) malformed(event->peer);
      std::memcpy(&header, event->message.data(), sizeof header);
      handle(event->peer, header, event->message);
    }
    if (Clock::now() >= next_beat) {
      tell_all({Header::Kind::heartbeat});
      next_beat = Clock::now() + beat;
    }
  }
}

void Exchange::handle(net::Rank from, const Header& header, const net::Buffer& message) {
  std::uint64_t rows = 0;
  if (header.kind == Header::Kind::hello) {
    if (header.number != options_.fingerprint) {
      fail<JobError>("ranks {} and {} differ in their inputs or options", from, transport_.rank());
    }
    tell(from, {Header::Kind::credit, std::max<std::size_t>(options_.window / (transport_.ranks() - 1), 1)});
  } else if (header.kind == Header::Kind::chunk) {
    rows = store_chunk(from, header.label, message);
    tell(from, {Header::Kind::credit, message.size()});
  } else if (header.kind > Header::Kind::heartbeat) {
    malformed(from);
  }

  const std::scoped_lock lock(mutex_);
  Peer& peer = peers_[from];
  peer.heard = Clock::now();
  if (header.kind == Header::Kind::credit) peer.credit += static_cast<std::int64_t>(header.number);
  if (header.kind == Header::Kind::chunk) peer.received = {peer.received.chunks + 1, peer.received.rows + rows};
  if (header.kind == Header::Kind::finished) peer.announced = header.count;
  // Messages keep their order, so nothing that was announced is still on its way.
  if (peer.announced && !peer.has_finished()) {
    fail<JobError>("rank {} sent {} chunks, but {} arrived", from, peer.announced->chunks, peer.received.chunks);
  }
  changed_.notify_all();
}

std::uint64_t Exchange::store_chunk(net::Rank from, Label label, const net::Buffer& message) {
  trace::Scope receiving(kReceive, from);
  receiving.close_with(std::ssize(message));
  const std::size_t bytes = message.size() - sizeof(Header);
  const Chunk chunk{label, message.data() + sizeof(Header)};
  const std::uint32_t partitions = store_.range().size();
  Volume mark{.bytes = Chunk::table_bytes(partitions)};
  if (bytes < mark.bytes || chunk.mark(0) != mark) malformed(from);
  for (std::uint32_t number = 1; number <= partitions; mark = chunk.mark(number++)) {
    if (chunk.mark(number).bytes < mark.bytes || chunk.mark(number).rows < mark.rows) malformed(from);
  }
  if (mark.bytes != bytes) malformed(from);

  const ChunkStore::Draft draft = store_.allocate(bytes);
  std::memcpy(draft.bytes, chunk.bytes, bytes);
  store_.add(label, draft);
  return mark.rows;
}

void Exchange::require_signs_of_life() {
  const std::scoped_lock lock(mutex_);
  for (net::Rank from = 0; from < transport_.ranks(); ++from) {
    const Peer& peer = peers_[from];
    const bool is_needed = from != transport_.rank() && !(finished_sending_ && peer.has_finished());
    if (is_needed && Clock::now() - peer.heard > options_.patience) {
      fail<JobError>("rank {} has not answered for {:g} s", from,
                     std::chrono::duration<double>(options_.patience).count());
    }
  }
}

}  // namespace fanfold::shuffle
