#include "pool/client/place.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

namespace fanfold::pool {
namespace {

namespace fs = std::filesystem;

std::string flag_or_variable(const std::string& flag, const char* name) {
  const char* value = std::getenv(name);
  return flag.empty() && value != nullptr ? value : flag;
}

// Each machine has its own, because home folders are often shared.
fs::path default_state() {
  fs::path states = flag_or_variable("", "XDG_STATE_HOME");
  if (!states.is_absolute()) {
    fs::path home = flag_or_variable("", "HOME");
    if (const passwd* user = home.empty() ? getpwuid(geteuid()) : nullptr) home = user->pw_dir;
    if (home.empty()) fail<InputError>("HOME is not set, so the pool has no folder; give --state or --socket");
    states = home / ".local/state";
  }
  std::string host(256, '\0');
  gethostname(host.data(), host.size() - 1);
  return states / "fanfold" / text("pool-{}", host.c_str());
}

// An address holds only 107 bytes, so a longer path is spelt through a descriptor of its folder.
template <class Use>
Descriptor socket_at(const fs::path& path, int flags, Use use) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string name = path;
  Descriptor folder;
  if (name.size() >= sizeof address.sun_path) {
    folder = Descriptor(open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder) return {};
    name = text("/proc/self/fd/{}/{}", folder.number(), path.filename().string());
  }
  if (name.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return {};
  }
  name.copy(address.sun_path, name.size());
  Descriptor made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (!made || use(made.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return made;
}

}  // namespace

Place Place::choose(const std::string& state_flag, const std::string& socket_flag) {
  std::string state = flag_or_variable(state_flag, "FANFOLD_POOL_STATE");
  // A flag outranks either variable.
  std::string socket = state_flag.empty() ? flag_or_variable(socket_flag, "FANFOLD_POOL_SOCKET") : socket_flag;
  if (state.empty()) state = default_state();
  if (socket.empty()) socket = fs::path(state) / "socket";
  return {fs::absolute(state), fs::absolute(socket)};
}

Descriptor connect_to(const std::string& socket) { return socket_at(socket, 0, connect); }

Descriptor listen_at(const std::string& socket) {
  Descriptor listener = socket_at(socket, SOCK_NONBLOCK, bind);
  return listener && listen(listener.number(), SOMAXCONN) == 0 ? std::move(listener) : Descriptor();
}

std::optional<Peer> peer_of(const Descriptor& connection) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (getsockopt(connection.number(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return std::nullopt;
  Peer peer{credentials.pid, {.user = credentials.uid, .group = credentials.gid}};
  // The first call only measures. A kernel that cannot tell leaves the peer with fewer rights, never with more.
  std::vector<gid_t>& groups = peer.identity.groups;
  size = 0;
  if (getsockopt(connection.number(), SOL_SOCKET, SO_PEERGROUPS, nullptr, &size) != 0 && errno == ERANGE) {
    groups.resize(size / sizeof(gid_t));
    if (getsockopt(connection.number(), SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) groups.clear();
  }
  return peer;
}

}  // namespace fanfold::pool
