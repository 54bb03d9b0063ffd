#include "shuffle/exchange.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "fanfold/trace.h"

namespace fanfold::shuffle {
namespace {

const trace::Name kSend("send", 0, "bytes");
const trace::Name kReceive("receive", 0, "bytes");
const trace::Name kWaitForCredit("wait for credit", FANFOLD_TRACE_WAITING);
const trace::Name kWaitForRanks("wait for ranks", FANFOLD_TRACE_WAITING);

constexpr std::size_t kMostSpares = 2;

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

void put(net::Buffer& message, std::string_view bytes) {
  message.resize(message.size() + bytes.size());
  std::memcpy(message.data() + message.size() - bytes.size(), bytes.data(), bytes.size());
}

}  // namespace

// Starts every message. Only those with chunks have anything after it.
struct Exchange::Header {
  enum class Kind : std::uint64_t { credit, chunks, finished, device_chunk };

  Kind kind;
  std::uint32_t credit = 0;
  std::uint32_t unused = 0;
  ChunkCount count;
};

Exchange::Exchange(net::Transport& transport, net::Channel channel, const ChunkAssembler& assembler, std::size_t window)
    : transport_(transport),
      channel_(channel),
      message_bytes_(std::clamp(window / (transport.ranks() - 1) / 2, kLeastMessageBytes, kMostMessageBytes)),
      outboxes_(transport.ranks()),
      assemblers_(transport.ranks(), assembler),
      peers_(transport.ranks()) {
  peers_[transport_.rank()].has_finished = true;
  const auto credit = static_cast<std::uint32_t>(std::max<std::size_t>(window / (transport.ranks() - 1), 1));
  for (net::Rank peer = 0; peer < transport_.ranks(); ++peer) {
    if (peer != transport_.rank()) tell(peer, {Header::Kind::credit, credit});
  }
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
  tell(transport_.rank(), {Header::Kind::credit});
  receiver_.join();
}

void Exchange::tell(net::Rank to, const Header& header) {
  transport_.send(to, channel_, net::WireWriter().put(header).take());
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

// A chunk that is part way across keeps the receiver from spilling its block, so only those that need several messages
// are ever cut, and their last goes at once.
void Exchange::send(net::Rank to, Label label, std::uint64_t rows, std::string_view chunk) {
  Outbox& outbox = outboxes_[to];
  const std::scoped_lock lock(outbox.mutex);
  const ChunkAssembler::Start start{label, chunk.size()};
  if (outbox.message.size() + sizeof start + chunk.size() > message_bytes_) flush(to);
  append(to, bytes_of(start));
  append(to, chunk);
  if (sizeof(Header) + sizeof start + chunk.size() > message_bytes_) flush(to);
  outbox.sent = {outbox.sent.chunks + 1, outbox.sent.rows + rows};
}

void Exchange::send(net::Rank to, Label label, std::uint64_t rows, const net::DeviceBytes& chunk) {
  Outbox& outbox = outboxes_[to];
  const std::scoped_lock lock(outbox.mutex);
  net::Buffer start =
      net::WireWriter().put(Header{Header::Kind::device_chunk}).put(ChunkAssembler::Start{label, chunk.size}).take();
  trace::Scope sending(kSend, to);
  sending.close_with(static_cast<std::int64_t>(start.size() + chunk.size));
  spend_credit(to, start.size() + chunk.size);
  transport_.send_from_device(to, channel_, std::move(start), chunk);
  outbox.sent = {outbox.sent.chunks + 1, outbox.sent.rows + rows};
}

void Exchange::append(net::Rank to, std::string_view bytes) {
  net::Buffer& message = outboxes_[to].message;
  while (!bytes.empty()) {
    if (message.size() == message_bytes_) flush(to);
    if (message.empty()) {
      if (const std::scoped_lock lock(mutex_); !spare_.empty()) {
        message = std::move(spare_.back());
        spare_.pop_back();
      }
      message.reserve(message_bytes_);
      put(message, bytes_of(Header{Header::Kind::chunks}));
    }
    const std::string_view piece = bytes.substr(0, message_bytes_ - message.size());
    put(message, piece);
    bytes.remove_prefix(piece.size());
  }
}

void Exchange::flush(net::Rank to) {
  net::Buffer message = std::exchange(outboxes_[to].message, {});
  if (message.empty()) return;
  trace::Scope sending(kSend, to);
  sending.close_with(std::ssize(message));
  spend_credit(to, message.size());
  transport_.send(to, channel_, std::move(message));
}

void Exchange::spend_credit(net::Rank to, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  Peer& peer = peers_[to];
  // Any credit will do, or a message larger than the window could never go.
  std::optional<trace::Scope> waiting;
  if (peer.credit <= 0) waiting.emplace(kWaitForCredit, to);
  wait_until(lock, [&] { return peer.credit > 0; });
  waiting.reset();
  peer.credit -= static_cast<std::int64_t>(bytes);
  traffic_.sent += bytes;
}

Traffic Exchange::finish() {
  for (int step = 1; step < transport_.ranks(); ++step) {
    const net::Rank to = (transport_.rank() + step) % transport_.ranks();
    flush(to);
    tell(to, {.kind = Header::Kind::finished, .count = outboxes_[to].sent});
  }
  const trace::Scope waiting(kWaitForRanks);
  std::unique_lock lock(mutex_);
  wait_until(lock, [&] { return std::ranges::all_of(peers_, &Peer::has_finished); });
  spare_.clear();
  return traffic_;
}

void Exchange::receive_until_stopped() {
  while (!stopping_) {
    // The transport reports a peer that falls silent, so this wait needs no limit of its own.
    auto event = transport_.receive(channel_, net::Deadline::clock::now() + std::chrono::hours(1));
    if (!event) continue;
    if (event->kind == net::Event::Kind::lost) fail<JobError>("rank {} was lost: {}", event->peer, event->cause);
    handle(std::move(*event));
  }
}

void Exchange::handle(net::Event event) {
  const net::Rank from = event.peer;
  net::WireReader reader(event);
  const auto header = reader.get<Header>();
  ChunkAssembler& assembler = assemblers_[from];
  const bool is_direct = header.kind == Header::Kind::device_chunk;
  const bool has_chunks = is_direct || header.kind == Header::Kind::chunks;
  const std::size_t bytes = event.message.size() + event.rest.size;
  reader.require(is_direct || !event.rest.memory);
  if (has_chunks) {
    // Only this thread changes has_finished.
    reader.require(!peers_[from].has_finished && (is_direct || bytes <= kMostMessageBytes));
    trace::Scope receiving(kReceive, from);
    receiving.close_with(static_cast<std::int64_t>(bytes));
    is_direct ? assembler.take_from_device(reader, event.rest) : assembler.take(reader);
    event.rest = {};
    tell(from, {Header::Kind::credit, static_cast<std::uint32_t>(bytes)});
  }
  reader.require(header.kind <= Header::Kind::device_chunk && reader.left() == 0);
  // Messages keep their order, so nothing that was announced is still on its way.
  if (const ChunkCount stored = assembler.stored(); header.kind == Header::Kind::finished && header.count != stored) {
    fail<JobError>("rank {} sent {} rows in {} chunks, but {} in {} arrived", from, header.count.rows,
                   header.count.chunks, stored.rows, stored.chunks);
  }

  const std::scoped_lock lock(mutex_);
  peers_[from].credit += header.credit;
  if (header.kind == Header::Kind::finished) peers_[from].has_finished = true;
  if (has_chunks) traffic_.received += bytes;
  if (!is_direct && event.message.capacity() >= message_bytes_ && spare_.size() < kMostSpares) {
    spare_.emplace_back(std::move(event.message)).clear();
  }
  changed_.notify_all();
}

}  // namespace fanfold::shuffle
