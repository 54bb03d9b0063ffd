#include "net/in_process.h"

#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "base/parallel.h"

namespace fanfold::net {
namespace {

class InProcessTransport : public MailboxTransport {
 public:
  InProcessTransport(Rank rank, std::vector<Mailbox>& mailboxes) : rank_(rank), mailboxes_(mailboxes) {}

  [[nodiscard]] Rank rank() const override { return rank_; }
  [[nodiscard]] int ranks() const override { return static_cast<int>(mailboxes_.size()); }

  void send(Rank to, Channel channel, Buffer message) override {
    mailboxes_[to].put(channel, {Event::Kind::message, rank_, std::move(message)});
  }
  std::optional<Event> receive(Channel channel, Deadline deadline) override {
    return mailboxes_[rank_].take(channel, deadline);
  }
  Mailbox& mailbox() override { return mailboxes_[rank_]; }

 private:
  Rank rank_;
  std::vector<Mailbox>& mailboxes_;
};

}  // namespace

void run_in_process(int ranks, FunctionRef<void(MailboxTransport&)> job) {
  std::vector<Mailbox> mailboxes(ranks);
  std::once_flag first;
  std::exception_ptr first_failure;
  const auto run_rank = [&](Rank rank) {
    InProcessTransport transport(rank, mailboxes);
    try {
      job(transport);
    } catch (const std::exception& error) {
      std::call_once(first, [&] { first_failure = std::current_exception(); });
      for (Mailbox& mailbox : mailboxes) mailbox.report_loss(rank, error.what());
    }
  };
  if (ranks == 1) {
    run_rank(0);
  } else {
    run_side_by_side(ranks, run_rank);
  }
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace fanfold::net
