#include "net/driven_transport.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>

#include "base/memory.h"
#include "net/channels.h"

namespace fanfold::net {
namespace {

using Clock = Deadline::clock;
using namespace std::chrono_literals;

// How long a receiver looks for an answer before it sleeps.
constexpr auto kEagerness = 500us;
// A link that must be polled rests for a fraction of the time for which nothing has happened.
constexpr int kRestDivisor = 8;
constexpr Clock::duration kShortestRest = 20us;
constexpr Clock::duration kLongestRest = 4ms;
// UCX checks its peers only while it is called.
constexpr Clock::duration kLongestSleep = 250ms;

bool expects_prompt_answers(Channel channel) {
  const Channel conversation = channel % channels::kPerJob;
  return conversation == channels::kCollectives || conversation == channels::kTaskReplies ||
         conversation == channels::kClocks;
}

}  // namespace

Doorbell::Doorbell() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!descriptor_) fail<JobError>("cannot set up the ranks: {}", std::generic_category().message(errno));
}

void Doorbell::ring() const { eventfd_write(number(), 1); }

void Doorbell::clear() const {
  eventfd_t rings = 0;
  eventfd_read(number(), &rings);
}

void DrivenTransport::start_driving(Link& link, Rank rank, int ranks) {
  link_ = &link;
  rank_ = rank;
  ranks_ = ranks;
  driver_ = std::thread([this] { drive(); });
}

void DrivenTransport::stop_driving() {
  stopping_ = true;
  doorbell_.ring();
  if (driver_.joinable()) driver_.join();
}

void DrivenTransport::with_link(FunctionRef<void()> work) {
  std::unique_lock lock(mutex_);
  work();
  const bool needs_driver = link_->has_messages_under_way();
  lock.unlock();
  if (needs_driver) doorbell_.ring();
}

void DrivenTransport::send(Rank to, Channel channel, Buffer message) {
  if (to == rank_) {
    mailbox().put(channel, {Event::Kind::message, rank_, std::move(message)});
  } else if (message.size() > Link::kMostBytes) {
    fail<JobError>("cannot send {} to rank {} in one message", size_text(message.size()), to);
  } else {
    with_link([&] { link_->send(to, channel, std::move(message)); });
  }
}

std::optional<Event> DrivenTransport::receive(Channel channel, Deadline deadline) {
  if (expects_prompt_answers(channel)) {
    if (auto event = receive_eagerly(channel, std::min(deadline, Clock::now() + kEagerness))) return event;
    doorbell_.ring();  // so that a link that is polled is polled often
  }
  return mailbox().take(channel, deadline);
}

std::optional<Event> DrivenTransport::receive_eagerly(Channel channel, Deadline deadline) {
  while (true) {
    std::optional<Event> event = mailbox().take(channel, {});
    if (event || Clock::now() >= deadline) return event;
    bool moved = false;
    with_link([&] { moved = link_->progress(); });
    if (!moved) std::this_thread::yield();
  }
}

void DrivenTransport::drive() {
  Clock::time_point last_active = Clock::now();
  while (!stopping_) {
    std::unique_lock lock(mutex_);
    if (link_->progress()) {
      last_active = Clock::now();
      continue;
    }
    const std::optional<int> descriptor = link_->arm();
    lock.unlock();

    const std::chrono::nanoseconds rest =
        descriptor ? kLongestSleep
                   : std::clamp((Clock::now() - last_active) / kRestDivisor, kShortestRest, kLongestRest);
    const timespec limit{0, rest.count()};
    std::array<pollfd, 2> watched{{{doorbell_.number(), POLLIN, 0}, {descriptor.value_or(-1), POLLIN, 0}}};
    if (ppoll(watched.data(), watched.size(), &limit, nullptr) > 0) last_active = Clock::now();
    if (watched[0].revents != 0) doorbell_.clear();
  }
}

}  // namespace fanfold::net
