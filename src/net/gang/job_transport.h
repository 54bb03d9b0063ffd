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
  bool reaches_devices(bool of_cuda) override { return shared_.reaches_devices(of_cuda); }
  void receive_into(const std::shared_ptr<DeviceMemory>& memory) override { shared_.receive_into(memory); }
  void send_from_device(Rank to, Channel channel, Buffer start, const DeviceBytes& rest) override {
    shared_.send_from_device(to, own(channel), std::move(start), rest);
  }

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
