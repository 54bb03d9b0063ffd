#include "pool/client/client.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "base/printable.h"
#include "pool/client/place.h"
#include "pool/client/wording.h"

namespace fanfold::pool {

using namespace std::chrono_literals;

Reply Client::exchange(const Request& request) {
  const std::string frame = frame_of(request);
  if (frame.size() > kMostRequestBytes) fail<InputError>("the jobs and their environment take more than 8 MiB");
  std::optional<Clock::time_point> gone_since;
  bool has_warned = false;
  for (auto pause = 5ms;; pause = std::min(2 * pause, 200ms)) {
    if (connection_ || connect()) {
      if (std::optional<Reply> reply = try_exchange(frame)) {
        const auto* refusal = std::get_if<Refusal>(&*reply);
        if (refusal == nullptr) return std::move(*reply);
        if (refusal->is_bad_input) throw InputError(printable(refusal->message));
        throw JobError(printable(refusal->message));
      }
      connection_ = {};
      if (patience_ == Patience::endless) gone_since.reset();
    }
    if (!gone_since) gone_since = Clock::now();
    const Clock::duration absence = Clock::now() - *gone_since;
    if (Clock::now() >= deadline_) throw TimedOut("the pool is not running");
    if (patience_ == Patience::brief && absence > 30s) {
      fail<JobError>("the pool at `{}` went away, and may or may not have done what was asked", socket_);
    }
    if (absence > 2s && !std::exchange(has_warned, true)) {
      std::fputs("fanfold: warning: the pool has gone away; waiting for it to come back\n", stderr);
    }
    std::this_thread::sleep_for(pause);
  }
}

bool Client::connect() {
  connection_ = connect_to(socket_);
  if (!connection_) {
    const bool is_absent = errno == ENOENT || errno == ECONNREFUSED;
    if (is_absent && has_connected_) return false;
    if (is_absent) fail<JobError>("no pool is running at `{}`; `fanfold pool serve` starts one", socket_);
    fail<JobError>("cannot reach the pool at `{}`: {}", socket_, std::generic_category().message(errno));
  }
  const std::optional<Peer> daemon = peer_of(connection_);
  if (!daemon) fail<JobError>("cannot tell who listens at `{}`", socket_);
  if (const uid_t user = daemon->identity.user; user != 0 && user != geteuid()) {
    fail<JobError>("`{}` is served by user {}, who is neither you nor root, so nothing was sent", socket_,
                   user_name(user));
  }
  has_connected_ = true;
  return true;
}

std::optional<Reply> Client::try_exchange(std::string_view frame) {
  while (!frame.empty()) {
    await(POLLOUT);
    const ssize_t sent = send(connection_.number(), frame.data(), frame.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0) frame.remove_prefix(sent);
    // A daemon that will not listen has said why.
    if (sent < 0 && errno != EAGAIN && errno != EINTR) break;
  }
  const std::optional<std::string> header = receive(kHeaderBytes);
  if (!header) return std::nullopt;
  const std::optional<std::size_t> size = body_size(*header);
  if (!size) misunderstood();
  const std::optional<std::string> body = receive(*size);
  if (!body) return std::nullopt;
  std::optional<Reply> reply = parse_reply(*body);
  if (!reply) misunderstood();
  return reply;
}

std::optional<std::string> Client::receive(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t done = 0; done < size;) {
    await(POLLIN);
    const ssize_t got = recv(connection_.number(), &bytes[done], size - done, MSG_DONTWAIT);
    if (got > 0) done += got;
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) return std::nullopt;
  }
  return bytes;
}

void Client::await(short events) const {
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
    pollfd watched{.fd = connection_.number(), .events = events};
    const auto timeout = static_cast<int>(std::clamp<std::chrono::milliseconds>(left, 0ms, 24h).count());
    if (poll(&watched, 1, timeout) > 0) return;
    if (Clock::now() >= deadline_) throw TimedOut("the pool has not answered");
  }
}

void Client::misunderstood() const {
  fail<JobError>("what listens at `{}` is not a pool of this version of fanfold", socket_);
}

}  // namespace fanfold::pool
