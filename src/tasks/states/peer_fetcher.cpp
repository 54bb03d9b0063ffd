#include "tasks/states/peer_fetcher.h"

#include <algorithm>

#include "base/error.h"
#include "tasks/states/events.h"

namespace fanfold::tasks {
namespace {

using Clock = net::Deadline::clock;
using Kind = PeerLabel::Kind;

// Without a folder, to give up on the holders is to fail the job.
constexpr int kPatienceWithoutFolder = 60;
// A silent peer is left alone for so many times the patience, or else it would cost every fetch that long.
constexpr int kSilentRest = 10;
constexpr std::string_view kSilent = "did not answer";

void add_excuse(std::string& excuses, net::Rank peer, std::string_view excuse) {
  excuses += text("{}rank {} {}", excuses.empty() ? "" : ", ", peer, excuse);
}

}  // namespace

PeerFetcher::PeerFetcher(PeerLine& line, BufferPool& pool, const StateStore::Options& options, Outcomes outcomes)
    : line_(line),
      pool_(pool),
      has_folder_(!options.folder.empty()),
      patience_(options.patience * (has_folder_ ? 1 : kPatienceWithoutFolder)),
      outcomes_(std::move(outcomes)) {}

void PeerFetcher::start(WantedState wanted) { ask_next({.wanted = std::move(wanted)}); }

bool PeerFetcher::is_asking(StateId id) const {
  return std::ranges::any_of(fetches_,
                             [&](const auto& entry) { return entry.second.wanted.id == id && !entry.second.bytes; });
}

void PeerFetcher::ask_next(Fetch fetch) {
  const net::Deadline now = Clock::now();
  while (fetch.asked < fetch.wanted.holders.size()) {
    fetch.peer = fetch.wanted.holders[fetch.asked++];
    if (fetch.peer == line_.rank()) continue;
    if (const auto found = shunned_.find(fetch.peer); found != shunned_.end() && now < found->second.until) {
      add_excuse(fetch.excuses, fetch.peer, found->second.excuse);
      continue;
    }
    fetch.deadline = now + patience_;
    line_.send(fetch.peer, {has_folder_ ? Kind::ask : Kind::insist, ++transfers_, fetch.wanted.id});
    fetches_.emplace(transfers_, std::move(fetch));
    return;
  }
  outcomes_.not_found(fetch.wanted.id, std::move(fetch.excuses));
}

void PeerFetcher::on_answer(net::Event event, const PeerLabel& label) {
  const auto rested = shunned_.find(event.peer);
  if (rested != shunned_.end() && rested->second.excuse == kSilent) shunned_.erase(rested);
  const auto found = fetches_.find(label.transfer);
  if (found == fetches_.end() || found->second.peer != event.peer) return;
  Fetch& fetch = found->second;
  if (label.kind != Kind::piece) {
    (label.kind == Kind::busy ? state_events::kPeerBusy : state_events::kPeerMiss).point(event.peer);
    move_on(label.transfer, label.kind == Kind::busy ? "was busy" : "lacks them");
  } else if (label.id != fetch.wanted.id || label.offset != fetch.received ||
             label.bytes != fetch.bytes.value_or(label.bytes)) {
    shun(event.peer, "sent a malformed message");
  } else {
    on_piece(fetch, std::move(event.message), label);
  }
}

void PeerFetcher::on_piece(Fetch& fetch, net::Buffer piece, const PeerLabel& label) {
  const bool is_long = label.bytes > kPieceBytes;
  if (!fetch.bytes) {
    try {
      if (is_long) fetch.state = pool_.take(label.bytes);
    } catch (const std::exception&) {
      state_events::kPeerMiss.point(fetch.peer);
      move_on(label.transfer, text("offered {}, for which there is no memory", size_text(label.bytes)));
      return;
    }
    fetch.bytes = label.bytes;
    state_events::kFetchFromPeer.begin(static_cast<std::int64_t>(label.bytes));
  }
  fetch.received += piece.size();
  fetch.deadline = Clock::now() + patience_;
  if (is_long) {
    line_.send(fetch.peer, {Kind::received, label.transfer, label.id, label.bytes, fetch.received});
    std::ranges::copy(piece, fetch.state.data() + label.offset);
    line_.recycle(std::move(piece));
  } else {
    fetch.state = std::move(piece);
  }
  if (fetch.received < label.bytes) return;
  state_events::kPeerHit.point(fetch.peer);
  outcomes_.arrived(label.id, take(label.transfer).state);
}

void PeerFetcher::shun(net::Rank peer, const std::string& excuse) {
  shunned_[peer] = {excuse, net::Deadline::max()};
  const auto is_its = [&](const auto& entry) { return entry.second.peer == peer; };
  for (auto found = std::ranges::find_if(fetches_, is_its); found != fetches_.end();
       found = std::ranges::find_if(fetches_, is_its)) {
    state_events::kPeerMiss.point(peer);
    move_on(found->first, excuse);
  }
}

net::Deadline PeerFetcher::expire(net::Deadline now) {
  while (!fetches_.empty()) {
    const auto& [transfer, fetch] =
        *std::ranges::min_element(fetches_, {}, [](const auto& entry) { return entry.second.deadline; });
    if (fetch.deadline > now) return fetch.deadline;
    if (has_folder_) shunned_[fetch.peer] = {std::string(kSilent), now + (kSilentRest * patience_)};
    state_events::kPeerBusy.point(fetch.peer);
    move_on(transfer, kSilent);
  }
  return net::Deadline::max();
}

PeerFetcher::Fetch PeerFetcher::take(std::uint64_t transfer) {
  Fetch fetch = std::move(fetches_.extract(transfer).mapped());
  if (fetch.bytes) state_events::kFetchFromPeer.end(static_cast<std::int64_t>(*fetch.bytes));
  return fetch;
}

void PeerFetcher::move_on(std::uint64_t transfer, std::string_view excuse) {
  Fetch fetch = take(transfer);
  line_.send(fetch.peer, {Kind::cancel, transfer, fetch.wanted.id});
  add_excuse(fetch.excuses, fetch.peer, excuse);
  pool_.give(std::move(fetch.state));
  ask_next({.wanted = std::move(fetch.wanted), .asked = fetch.asked, .excuses = std::move(fetch.excuses)});
}

}  // namespace fanfold::tasks
