#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "net/mailbox.h"

namespace fanfold::net {

// A library that moves messages between processes, but only while it is called, and by one thread at a time. A
// DrivenTransport does that. Messages may finish arriving in any order: this class restores each sender's.
class Link {
 public:
  static constexpr std::size_t kMostBytes = std::numeric_limits<int>::max();

  virtual ~Link() = default;

  virtual void send(Rank to, Channel channel, Buffer message) = 0;
  // Does what can be done without waiting, and says whether there was anything.
  virtual bool progress() = 0;
  // A descriptor that turns readable when there is more to do, or nothing if the link has to be polled.
  virtual std::optional<int> arm() = 0;

  [[nodiscard]] bool has_messages_under_way() const { return under_way_ > 0; }
  Mailbox& mailbox() { return mailbox_; }

 protected:
  struct Arrival {
    Rank from;
    Channel channel;
    Buffer message;
    DeviceBytes rest;
    bool is_whole = false;
  };

  // Makes room for a sender's message of that number, counted from 0. Throws JobError for one that it cannot have sent.
  Arrival& begin_arrival(Rank from, std::uint64_t number, Channel channel, std::size_t bytes);
  void end_arrival(Arrival& arrival);
  void abandon_arrival(Arrival& arrival, const std::string& cause);
  // Nothing more from this sender is delivered.
  void ignore(Rank from) { senders_[from].is_ignored = true; }
  void begin_send() { ++under_way_; }
  void end_send(Buffer message);

 private:
  struct Sender {
    std::uint64_t delivered = 0;
    std::map<std::uint64_t, Arrival> arriving;
    bool is_ignored = false;
  };

  Buffer buffer_of(std::size_t bytes);

  Mailbox mailbox_;
  std::map<Rank, Sender> senders_;
  std::vector<Buffer> spare_;  // of messages sent, whose pages need no faults to take those that arrive
  int under_way_ = 0;
};

}  // namespace fanfold::net
