#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "base/large_vector.h"

namespace fanfold::net {

using Rank = int;
using Buffer = LargeVector<char>;
using Deadline = std::chrono::steady_clock::time_point;

// Keeps one conversation among the ranks apart from the others.
using Channel = std::uint32_t;

struct Event {
  enum class Kind : std::uint8_t { message, lost };

  Kind kind;
  Rank peer;
  Buffer message;
  std::string cause;  // of the loss
};

// Carries messages of bytes between the ranks of one job. Messages with the same sender, receiver and channel arrive in
// the order sent. It has no flow control: callers bound what they have under way. Any thread may call any method.
class Transport {
 public:
  virtual ~Transport() = default;

  [[nodiscard]] virtual Rank rank() const = 0;
  [[nodiscard]] virtual int ranks() const = 0;

  // Returning means queued, not delivered. A rank may send to itself. What is sent to a lost peer is dropped.
  virtual void send(Rank to, Channel channel, Buffer message) = 0;
  // The next message from any peer or, once on each channel, the news that one was lost. Empty at the deadline.
  virtual std::optional<Event> receive(Channel channel, Deadline deadline) = 0;
};

}  // namespace fanfold::net
