#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "net/transport.h"

namespace fanfold::net {

// What has arrived at a rank and has not been received yet. Any thread may call any method.
class Mailbox {
 public:
  void put(Channel channel, Event event);
  // Every channel is told, after its messages. A peer is lost only once.
  void report_loss(Rank peer, const std::string& cause);
  std::optional<Event> take(Channel channel, Deadline deadline);
  void discard(Channel channel);

 private:
  struct Queue {
    std::deque<Event> events;
    std::size_t losses_told = 0;
    std::condition_variable changed;
  };

  std::mutex mutex_;
  std::map<Channel, Queue> queues_;
  std::vector<Event> losses_;
};

// A transport that lets the policy above it put events of its own among those that arrive.
class MailboxTransport : public Transport {
 public:
  virtual Mailbox& mailbox() = 0;
};

}  // namespace fanfold::net
