#include "runtime/spread/protocol.h"

#include <system_error>

#include "base/error.h"

namespace fanfold::runtime::spread {

Listener::Listener(net::Transport& transport, net::Channel channel, Duties duties)
    : transport_(transport), channel_(channel), duties_(std::move(duties)) {
  try {
    thread_ = std::thread([this] { listen(); });
  } catch (const std::system_error& error) {
    fail<JobError>("cannot start a thread: {}", error.code().message());
  }
}

Listener::~Listener() {
  if (!thread_.joinable()) return;
  transport_.send(transport_.rank(), channel_, {});
  thread_.join();
}

void Listener::wait() {
  thread_.join();
  if (error_) std::rethrow_exception(error_);
}

void Listener::listen() {
  // The transport reports a peer that falls silent, so waiting needs no limit of its own.
  const auto period = duties_.tick ? std::chrono::milliseconds(25) : std::chrono::hours(1);
  try {
    for (net::Deadline due = net::Deadline::clock::now() + period;;) {
      if (std::optional<net::Event> event = transport_.receive(channel_, due)) {
        if (event->kind == net::Event::Kind::lost) fail<JobError>("rank {} was lost: {}", event->peer, event->cause);
        if (event->peer == transport_.rank() || !duties_.handle(*event)) return;
      }
      if (const net::Deadline now = net::Deadline::clock::now(); now >= due) {
        if (duties_.tick) duties_.tick();
        due = now + period;
      }
    }
  } catch (...) {
    error_ = std::current_exception();
    duties_.give_up();
  }
}

}  // namespace fanfold::runtime::spread
