#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "net/mailbox.h"

namespace fanfold::fuzz {

// One of three ranks, whose peers are an input. Each piece is a byte that chooses the sender, and then a message or,
// if the byte is above 239, the cause of its loss. What is sent to them is dropped.
class ScriptedPeers final : public net::MailboxTransport {
 public:
  ScriptedPeers(net::Rank rank, std::string_view input);

  [[nodiscard]] net::Rank rank() const override { return rank_; }
  [[nodiscard]] int ranks() const override { return 3; }
  void send(net::Rank /*to*/, net::Channel /*channel*/, net::Buffer /*message*/) override {}
  // It never waits. Every other call gives nothing, and after the last piece rank 0 is lost.
  std::optional<net::Event> receive(net::Channel channel, net::Deadline deadline) override;
  net::Mailbox& mailbox() override { return mailbox_; }

  // Runs `listen`, for which that last loss is no failure.
  static void until_the_end(FunctionRef<void()> listen);

 private:
  net::Rank rank_;
  std::vector<net::Event> events_;
  std::size_t calls_ = 0;
  net::Mailbox mailbox_;
};

std::vector<net::Event> events_for(net::Rank rank, std::string_view input);
// A piece from the lower (0) or the higher (1) of the other two ranks.
inline std::string sent_by(char peer, std::string_view message) { return peer + std::string(message); }

// A peer may pass on an error of any class, but one that says that it is a bug was made here.
void run_with_relayed_errors(std::string_view input, FunctionRef<void()> run);

}  // namespace fanfold::fuzz
