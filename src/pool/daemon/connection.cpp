#include "pool/daemon/connection.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace fanfold::pool {

short Connection::awaited_events() const { return unsent_.empty() ? POLLIN : POLLOUT; }

bool Connection::receive() {
  // A client that waits for an answer has nothing to say, so this one has left.
  if (request_) close();
  if (!is_open() || !unsent_.empty() || !fill(kHeaderBytes)) return false;
  const std::optional<std::size_t> size = body_size(received_);
  if (size && *size <= kMostRequestBytes) {
    if (!fill(kHeaderBytes + *size)) return false;
    request_ = parse_request(std::string_view(received_).substr(kHeaderBytes));
  }
  if (!request_) turn_away("the pool cannot read the request");
  return request_.has_value();
}

void Connection::answer(const Reply& reply) {
  unsent_ = frame_of(reply);
  request_.reset();
  log_watch.reset();
  std::string().swap(received_);
}

void Connection::flush() {
  if (unsent_.empty() || !is_open()) return;
  const ssize_t sent = send(descriptor(), &unsent_[sent_], unsent_.size() - sent_, MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent < 0 && errno != EAGAIN && errno != EINTR) close();
  sent_ += std::max<ssize_t>(sent, 0);
  if (sent_ < unsent_.size()) return;
  sent_ = 0;
  std::string().swap(unsent_);
}

void Connection::turn_away(const std::string& reason) {
  answer(Refusal{.is_bad_input = false, .message = reason});
  flush();
  close();
}

// The buffer grows with what really arrives, whatever the header has claimed.
bool Connection::fill(std::size_t size) {
  std::array<char, 65536> buffer;
  while (received_.size() < size) {
    const ssize_t got =
        recv(descriptor(), buffer.data(), std::min(buffer.size(), size - received_.size()), MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) close();
    if (got <= 0) return false;
    received_.append(buffer.data(), got);
  }
  return true;
}

}  // namespace fanfold::pool
