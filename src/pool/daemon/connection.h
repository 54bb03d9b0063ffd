#pragma once

#include <optional>
#include <string>

#include "base/descriptor.h"
#include "pool/client/messages.h"

namespace fanfold::pool {

// The daemon's end of a client's connection. It never blocks, and holds one request or one reply at a time.
class Connection {
 public:
  Connection(Descriptor socket, Identity caller) : socket_(std::move(socket)), caller_(std::move(caller)) {}

  [[nodiscard]] const Identity& caller() const { return caller_; }
  [[nodiscard]] int descriptor() const { return socket_.number(); }
  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }
  [[nodiscard]] short awaited_events() const;
  [[nodiscard]] std::size_t held_bytes() const { return received_.size() + unsent_.size(); }

  // Call it when poll() reports anything. Returns whether a request has just become complete.
  bool receive();
  // The one that is still to be answered, if any.
  [[nodiscard]] const Request* request() const { return request_ ? &*request_ : nullptr; }

  // Nothing leaves before flush().
  void answer(const Reply& reply);
  void flush();
  // Says why, as far as the client will listen, and closes.
  void turn_away(const std::string& reason);
  void close() { socket_ = {}; }

  std::optional<int> log_watch;  // what the request waits for

 private:
  bool fill(std::size_t size);

  Descriptor socket_;
  Identity caller_;
  std::string received_;
  std::optional<Request> request_;
  std::string unsent_;
  std::size_t sent_ = 0;
};

}  // namespace fanfold::pool
