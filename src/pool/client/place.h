#pragma once

#include <optional>
#include <string>

#include "base/descriptor.h"
#include "pool/nodes/nodes.h"

namespace fanfold::pool {

// Where a pool is found. Both paths are absolute, and of any length.
struct Place {
  // Each flag, if it is empty, falls back on its variable. The socket then lies in the state folder, and that in the
  // user's XDG state folder.
  static Place choose(const std::string& state_flag, const std::string& socket_flag);

  std::string state;
  std::string socket;
};

// These two return no descriptor, and set errno, if they fail.
Descriptor connect_to(const std::string& socket);
// It does not block.
Descriptor listen_at(const std::string& socket);

// The other end of a connection, as the kernel saw it when the connection was made.
struct Peer {
  pid_t process = 0;
  Identity identity;
};
std::optional<Peer> peer_of(const Descriptor& connection);

}  // namespace fanfold::pool
