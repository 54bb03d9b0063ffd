#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "base/large_vector.h"
#include "net/device_memory.h"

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
  DeviceBytes rest;   // of the message, if it was sent from a device and this rank's had room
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

  // Whether messages can go from one device to another. The next two are only for when they can on all ranks.
  [[nodiscard]] virtual bool reaches_devices(bool /*of_cuda*/) { return false; }
  virtual void receive_into(const std::shared_ptr<DeviceMemory>& /*memory*/) {}
  // Like send(), for a message of a short start and then `rest`, which no stream may still be writing. It arrives whole
  // in host memory if the receiver's device has no room.
  virtual void send_from_device(Rank to, Channel channel, Buffer start, const DeviceBytes& rest);
};

}  // namespace fanfold::net
