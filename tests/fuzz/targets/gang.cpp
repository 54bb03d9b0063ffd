// What the ranks of a gang say to each other: collectives, their first meeting, and the supervisor's messages.
#include "fanfold/error.h"
#include "net/channels.h"
#include "net/collectives.h"
#include "net/gang/hosts.h"
#include "net/gang/supervisor.h"
#include "targets/entries.h"
#include "targets/peers.h"

namespace fanfold::fuzz {
namespace {

// The first byte chooses the rank.
void run_collectives(std::string_view input) {
  const net::Rank rank = take<unsigned char>(input) % 2;
  ScriptedPeers peers(rank, input);
  net::Collectives all(peers);
  net::meet_neighbours(all, {"here", "cpus", "build", [] { return std::int64_t{1} << 60; }});
}

Seeds seeds_of_collectives() {
  const auto piece = [](char peer, std::uint64_t round, std::string_view bytes) {
    return sent_by(peer, WireWriter().put(std::uint64_t{0}).put(round).put_text(bytes).bytes());
  };
  const auto site = [&](char peer, std::string_view host) {
    return piece(peer, 0, WireWriter().put_text("build").put_text(host).put_text("cpus").bytes());
  };
  std::vector<std::string> to_root{site(0, "here"), site(1, "there")};
  to_root.insert(to_root.end(), 8, sent_by(1, bytes_of(std::int64_t{1} << 59)));
  to_root.insert(to_root.end(), {piece(0, 1, ""), piece(1, 1, "")});
  const std::string offsets(WireWriter().put_array<std::int64_t>({{0, 0, 5}}).bytes());
  return {'\0' + joined(to_root),
          '\1' + joined({site(0, "here"), piece(0, 1, offsets), site(1, "there"), piece(1, 1, "")})};
}

// The supervisor's thread waits for events, and its destructor wakes it with a message.
class WaitingPeers final : public net::MailboxTransport {
 public:
  explicit WaitingPeers(net::Rank rank) : rank_(rank) {}

  [[nodiscard]] net::Rank rank() const override { return rank_; }
  [[nodiscard]] int ranks() const override { return 3; }
  net::Mailbox& mailbox() override { return mailbox_; }

  void send(net::Rank to, net::Channel channel, net::Buffer message) override {
    if (to == rank_) mailbox_.put(channel, {net::Event::Kind::message, rank_, std::move(message)});
  }
  std::optional<net::Event> receive(net::Channel channel, net::Deadline deadline) override {
    return mailbox_.take(channel, deadline);
  }

 private:
  net::Rank rank_;
  net::Mailbox mailbox_;
};

void run_supervisor(std::string_view input) {
  const net::Rank rank = take<unsigned char>(input) % 2;
  WaitingPeers peers(rank);
  for (net::Event& event : events_for(rank, input)) peers.mailbox().put(net::channels::kGang, std::move(event));
  // So that the job is decided, whatever they have said.
  for (const net::Rank peer : {1 - rank, 2})
    peers.mailbox().put(net::channels::kGang, {net::Event::Kind::lost, peer, {}, "the end"});
  net::Supervisor supervisor(peers, {});
  try {
    run_with_relayed_errors(input, [&] { supervisor.run([](auto&&... /*transport and flag*/) {}); });
  } catch (const Error& cause) {
    // Whether that loss counts depends on which thread is first, so every outcome is accepted.
    if (dynamic_cast<const InternalError*>(&cause) != nullptr) throw;
  }
}

Seeds seeds_of_supervisor() {
  const auto say = [](std::uint8_t what, const std::optional<net::Failure>& failure) {
    WireWriter message;
    message.put(what).put(std::uint64_t{0});
    if (failure) failure->write(message);
    return sent_by(0, message.bytes());
  };
  const net::Failure mistake{net::Failure::Kind::input, 1, "bad", "summary"};
  return {'\0' + joined({say(0, {}), say(1, mistake), say(2, net::Failure::of_loss(2, "gone"))}),
          '\1' + joined({say(3, mistake), say(5, mistake)})};
}

}  // namespace

Entry collectives() { return {'c', run_collectives, seeds_of_collectives}; }
Entry gang_supervisor() { return {'g', run_supervisor, seeds_of_supervisor}; }

}  // namespace fanfold::fuzz
