#include "net/link.h"

#include <algorithm>

#include "base/memory.h"
#include "net/wire.h"

namespace fanfold::net {
namespace {

constexpr std::size_t kMostSpares = 2;
constexpr std::size_t kLeastSpareBytes = 256 * kKiB;
constexpr std::size_t kMostSpareBytes = 5 * kMiB;

}  // namespace

Link::Arrival& Link::begin_arrival(Rank from, std::uint64_t number, Channel channel, std::size_t bytes) {
  Sender& sender = senders_[from];
  if (bytes > kMostBytes || number < sender.delivered || sender.arriving.contains(number)) malformed(from);
  Arrival& arrival = sender.arriving.emplace(number, Arrival{from, channel, buffer_of(bytes)}).first->second;
  ++under_way_;
  return arrival;
}

void Link::end_arrival(Arrival& arrival) {
  --under_way_;
  arrival.is_whole = true;
  auto& [delivered, arriving, is_ignored] = senders_[arrival.from];
  for (auto next = arriving.begin(); next != arriving.end() && next->first == delivered && next->second.is_whole;
       next = arriving.erase(next), ++delivered) {
    if (is_ignored) continue;
    Arrival& whole = next->second;
    mailbox_.put(whole.channel,
                 {Event::Kind::message, whole.from, std::move(whole.message), "", std::move(whole.rest)});
  }
}

void Link::abandon_arrival(Arrival& arrival, const std::string& cause) {
  --under_way_;
  arrival.message = Buffer();
  arrival.rest = {};
  mailbox_.report_loss(arrival.from, cause);
}

void Link::end_send(Buffer message) {
  --under_way_;
  if (message.capacity() < kLeastSpareBytes || message.capacity() > kMostSpareBytes) return;
  if (spare_.size() == kMostSpares) spare_.erase(spare_.begin());
  spare_.push_back(std::move(message));
}

Buffer Link::buffer_of(std::size_t bytes) {
  const auto fits = [&](const Buffer& spare) { return bytes <= spare.capacity() && spare.capacity() / 2 <= bytes; };
  const auto found = std::ranges::find_if(spare_, fits);
  if (found == spare_.end()) return Buffer(bytes);
  Buffer buffer = std::move(*found);
  spare_.erase(found);
  buffer.resize(bytes);
  return buffer;
}

}  // namespace fanfold::net
