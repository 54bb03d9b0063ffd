#pragma once

#include <poll.h>

#include <span>
#include <string>

#include "base/descriptor.h"
#include "net/transport.h"

// TCP sockets that never block. Addresses are HOST:PORT, and `network` is as in GangOptions: unless it names one, an
// address beyond loopback is an InputError.
namespace fanfold::net {

// An empty address is a free port of the network's first interface.
Descriptor listen_at(const std::string& address, const std::string& network);
std::string address_of(const Descriptor& socket);
// Empty if nobody is waiting or, with errno set, if there is no room.
Descriptor accept_from(const Descriptor& listener);
// One attempt. If it fails, the result is empty and `trouble` says why.
Descriptor connect_to(const std::string& address, const std::string& network, Deadline deadline, std::string& trouble);

void poll_until(std::span<pollfd> watched, Deadline deadline);

// Short messages over a socket. The kernels at both ends watch over it, so it ends within seconds of the peer's death,
// its host's or the network's, but not because the peer is busy or stopped.
class Connection {
 public:
  explicit Connection(Descriptor socket);

  [[nodiscard]] pollfd interest() const;
  void send(std::string_view message);
  // Sends what had to wait, and returns the next message if all of it has come.
  std::optional<std::string> receive();
  // Why nothing more will come, or empty.
  [[nodiscard]] const std::string& ending() const { return ending_; }

 private:
  void flush();
  bool read_up_to(std::size_t bytes);

  Descriptor socket_;
  std::string incoming_;
  std::string outgoing_;
  std::string ending_;
};

}  // namespace fanfold::net
