#include "targets/peers.h"

#include <set>

#include "base/wire.h"
#include "fanfold/error.h"
#include "targets/target.h"

namespace fanfold::fuzz {
namespace {

constexpr std::string_view kEnd = "the input has ended";

}  // namespace

std::vector<net::Event> events_for(net::Rank rank, std::string_view input) {
  std::vector<net::Event> events;
  std::set<net::Rank> lost;
  for (std::string_view piece : pieces_of(input)) {
    const auto sender = take<unsigned char>(piece);
    const net::Rank peer = (sender % 2) + (sender % 2 >= rank ? 1 : 0);
    if (lost.contains(peer)) continue;
    if (sender < 0xf0) {
      events.push_back({net::Event::Kind::message, peer, WireWriter().put_raw(piece).take()});
    } else {
      events.push_back({net::Event::Kind::lost, peer, {}, std::string(piece)});
      lost.insert(peer);
    }
  }
  return events;
}

ScriptedPeers::ScriptedPeers(net::Rank rank, std::string_view input) : rank_(rank), events_(events_for(rank, input)) {}

std::optional<net::Event> ScriptedPeers::receive(net::Channel /*channel*/, net::Deadline /*deadline*/) {
  if (++calls_ % 2 == 0) return std::nullopt;
  if (calls_ / 2 < events_.size()) return std::move(events_[calls_ / 2]);
  return net::Event{net::Event::Kind::lost, 0, {}, std::string(kEnd)};
}

void ScriptedPeers::until_the_end(FunctionRef<void()> listen) try { listen(); } catch (const JobError& error) {
  if (!std::string_view(error.what()).ends_with(kEnd)) throw;
}

void run_with_relayed_errors(std::string_view input, FunctionRef<void()> run) try {
  run();
} catch (const InternalError& error) {
  const auto admits_bug = [](std::string_view words) { return words.find("a bug in") != std::string_view::npos; };
  if (admits_bug(error.what()) && !admits_bug(input)) throw;
}

}  // namespace fanfold::fuzz
