#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "base/descriptor.h"
#include "base/function_ref.h"
#include "net/link.h"

namespace fanfold::net {

// Ends one thread's poll() from another.
class Doorbell {
 public:
  Doorbell();
  [[nodiscard]] int number() const { return descriptor_.number(); }
  void ring() const;
  void clear() const;

 private:
  Descriptor descriptor_;
};

// A transport between processes. Senders call the link themselves, and so for a moment does a receiver that expects a
// prompt answer, which saves waking two threads. At all other times a thread of its own does, and sleeps when it can.
class DrivenTransport : public MailboxTransport {
 public:
  // How this rank leaves the others.
  struct Parting {
    bool is_orderly = true;  // all others are thought to be leaving too
    std::string cause;       // if it is not
  };

  [[nodiscard]] Rank rank() const override { return rank_; }
  [[nodiscard]] int ranks() const override { return ranks_; }
  void send(Rank to, Channel channel, Buffer message) override;
  std::optional<Event> receive(Channel channel, Deadline deadline) override;
  Mailbox& mailbox() override { return link_->mailbox(); }

  // Waits a short while for the others, so that none is cut off from its last messages. Nothing may be sent afterwards.
  virtual void leave(const Parting& parting) = 0;
  // Once rank 0 of an elastic job is lost: whether that is because the job has ended. It may take a moment to know.
  virtual bool has_job_ended() { return false; }

 protected:
  // A derived class must stop driving before its link is destroyed.
  void start_driving(Link& link, Rank rank, int ranks);
  void stop_driving();
  void with_link(FunctionRef<void()> work);

 private:
  void drive();
  std::optional<Event> receive_eagerly(Channel channel, Deadline deadline);

  Link* link_ = nullptr;
  Rank rank_ = 0;
  int ranks_ = 1;
  std::mutex mutex_;  // guards the link
  Doorbell doorbell_;
  std::atomic<bool> stopping_ = false;
  std::thread driver_;
};

}  // namespace fanfold::net
