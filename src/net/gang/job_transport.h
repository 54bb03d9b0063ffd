#pragma once

#include <atomic>

#include "net/mailbox.h"

namespace fanfold::net {

// A gang's transport as one job sees it. The job has channels of its own, so nothing is left over from earlier ones,
// and it hears of a loss only from interrupt(), so that every rank hears of the same.
class JobTransport final : public Transport {
 public:
  JobTransport(MailboxTransport& shared, std::uint64_t job);
  ~JobTransport() override;

  [[nodiscard]] Rank rank() const override { return shared_.rank(); }
  [[nodiscard]] int ranks() const override { return shared_.ranks(); }
  void send(Rank to, Channel channel, Buffer message) override;
  std::optional<Event> receive(Channel channel, Deadline deadline) override;

  // Call it at most once.
  void interrupt(Rank culprit, const std::string& cause);
  [[nodiscard]] const std::atomic<bool>& interrupted() const { return interrupted_; }

 private:
  [[nodiscard]] Channel own(Channel channel) const;

  MailboxTransport& shared_;
  std::uint64_t job_;
  std::atomic<bool> interrupted_ = false;
  Rank culprit_ = 0;
  std::string cause_;
};

}  // namespace fanfold::net
