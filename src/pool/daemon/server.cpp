#include "pool/daemon/server.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "pool/client/place.h"
#include "pool/daemon/views.h"

namespace fanfold::pool {
namespace {

// The rest of the descriptors are left to the nodes and the store.
std::size_t connection_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<rlim_t>(files.rlim_cur / 4, 8, 4096);
}

}  // namespace

Server::Server(const Parts& parts) : parts_(parts), most_connections_(connection_limit()) {}

bool Server::turn() {
  enum Source : std::uint8_t { stop_signal, nodes, listener, logs, first_client };
  Pool& pool = parts_.pool;
  const bool accepts = pool.knows_hosts() && !std::exchange(lacks_descriptors_, false);
  std::vector<pollfd> sources{{parts_.stop_signal, POLLIN},
                              {parts_.nodes, POLLIN},
                              {accepts ? parts_.listener : -1, POLLIN},
                              {parts_.logs.descriptor(), POLLIN}};
  for (const Connection& connection : connections_) {
    sources.push_back({connection.descriptor(), connection.awaited_events()});
  }
  if (poll(sources.data(), sources.size(), pool.needs_step() ? 0 : -1) < 0 && errno != EINTR) {
    fail<JobError>("the pool cannot wait for events: {}", std::generic_category().message(errno));
  }
  if (sources[stop_signal].revents != 0) return false;
  if (sources[nodes].revents != 0) pool.take_node_events();
  const std::set<int> fired = sources[logs].revents != 0 ? parts_.logs.take_fired() : std::set<int>();

  std::size_t index = first_client;
  for (Connection& connection : connections_) {
    if (sources[index++].revents != 0 && connection.receive()) change(connection);
    // -1 says that notices were lost.
    if (connection.log_watch && (fired.contains(*connection.log_watch) || fired.contains(-1))) {
      connection.log_watch.reset();
    }
  }
  pool.step();
  // Only now, so that no client hears of anything that a kill could still undo.
  for (Connection& connection : connections_) {
    if (connection.is_open() && connection.request() != nullptr) try_answer(connection);
    connection.flush();
  }
  std::erase_if(connections_, [](const Connection& connection) { return !connection.is_open(); });
  if (sources[listener].revents != 0) accept_clients();
  shed_load();
  drop_unused_watches();
  return true;
}

void Server::accept_clients() {
  // Only some in each turn, so that they are heard before later ones can push them out.
  for (std::size_t count = 0; count < most_connections_ / 4; ++count) {
    Descriptor socket(accept4(parts_.listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) {
      if (count > 0 || (errno != EMFILE && errno != ENFILE)) return;
      lacks_descriptors_ = connections_.empty();
      return drop_one();
    }
    const std::optional<Peer> peer = peer_of(socket);
    if (!peer) continue;
    Connection connection(std::move(socket), peer->identity);
    if (parts_.serves_others || peer->identity.user == geteuid()) {
      connections_.push_back(std::move(connection));
    } else {
      connection.turn_away("this pool serves only the user who started it");
    }
  }
}

void Server::shed_load() {
  constexpr std::size_t kMostHeldBytes = std::size_t{256} << 20;
  while (connections_.size() > 1) {
    std::size_t held = 0;
    for (const Connection& connection : connections_) held += connection.held_bytes();
    if (connections_.size() <= most_connections_ && held <= kMostHeldBytes) return;
    drop_one();
  }
}

// The oldest of the user who costs most, and a silent one before one that waits. A real client comes back.
void Server::drop_one() {
  constexpr std::size_t kBytesOfConnection = std::size_t{256} << 10;
  if (connections_.empty()) return;
  std::map<uid_t, std::size_t> costs;
  for (const Connection& each : connections_) costs[each.caller().user] += kBytesOfConnection + each.held_bytes();
  const std::size_t newest = std::min(connections_.size() - 1, most_connections_ / 4);
  const auto end = std::prev(connections_.end(), static_cast<std::ptrdiff_t>(newest));
  connections_.erase(std::ranges::max_element(connections_.begin(), end, {}, [&](const Connection& each) {
    return std::pair(costs[each.caller().user], each.request() == nullptr);
  }));
}

void Server::change(Connection& connection) {
  try {
    if (const auto* submit = std::get_if<Submit>(connection.request())) {
      connection.answer(parts_.pool.submit(*submit, connection.caller()));
    } else if (const auto* cancel = std::get_if<Cancel>(connection.request())) {
      Views(parts_.pool, parts_.store, connection.caller().user).require_owner(cancel->job, "cancel");
      parts_.pool.cancel(cancel->job);
    }
  } catch (const InputError& error) {
    connection.answer(Refusal{.message = error.what()});
  } catch (const JobError& error) {
    connection.answer(Refusal{.is_bad_input = false, .message = error.what()});
  }
}

void Server::try_answer(Connection& connection) {
  try {
    if (const std::optional<Reply> reply = reply_to(connection)) connection.answer(*reply);
  } catch (const InputError& error) {
    connection.answer(Refusal{.message = error.what()});
  } catch (const JobError& error) {
    connection.answer(Refusal{.is_bad_input = false, .message = error.what()});
  }
}

std::optional<Reply> Server::reply_to(Connection& connection) {
  const Views views(parts_.pool, parts_.store, connection.caller().user);
  const Request* request = connection.request();
  if (const auto* status = std::get_if<Status>(request)) return views.overview(*status);
  if (const auto* cancel = std::get_if<Cancel>(request)) return views.job(cancel->job);
  if (const auto* logs = std::get_if<ReadLogs>(request)) return read_logs(connection, *logs);
  const JobId awaited = std::get<Wait>(*request).job;
  if (parts_.pool.jobs().contains(awaited)) return std::nullopt;
  return views.job(awaited);
}

std::optional<Reply> Server::read_logs(Connection& connection, const ReadLogs& request) {
  const bool is_finished = !parts_.pool.jobs().contains(request.job);
  if (connection.log_watch && !is_finished) return std::nullopt;
  const Views views(parts_.pool, parts_.store, connection.caller().user);
  const std::int64_t ranks = views.require_owner(request.job, "read the logs of");
  if (request.first_rank < 0 || request.offsets.empty() || request.first_rank + std::ssize(request.offsets) > ranks) {
    fail<InputError>("job {} has only the ranks from 0 to {}", request.job, ranks - 1);
  }
  if (std::ranges::min(request.offsets) < 0) fail<InputError>("a log has nothing before its start");
  // The watch comes before the reading, or a write between them would go unseen.
  if (request.waits && !is_finished) connection.log_watch = parts_.logs.watch(request.job);
  if (connection.log_watch) watches_.insert(*connection.log_watch);
  Logs logs{parts_.logs.read(request), is_finished};
  if (logs.parts.empty() && connection.log_watch && !is_finished) return std::nullopt;
  return logs;
}

void Server::drop_unused_watches() {
  std::set<int> used;
  for (const Connection& connection : connections_) {
    if (connection.log_watch) used.insert(*connection.log_watch);
  }
  for (const int watch : watches_) {
    if (!used.contains(watch)) parts_.logs.unwatch(watch);
  }
  watches_ = std::move(used);
}

}  // namespace fanfold::pool
