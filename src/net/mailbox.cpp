#include "net/mailbox.h"

#include <algorithm>

namespace fanfold::net {

void Mailbox::put(Channel channel, Event event) {
  std::unique_lock lock(mutex_);
  Queue& queue = queues_[channel];
  queue.events.push_back(std::move(event));
  lock.unlock();
  queue.changed.notify_all();
}

void Mailbox::report_loss(Rank peer, const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(losses_, peer, &Event::peer) > 0) return;
  losses_.push_back({Event::Kind::lost, peer, {}, cause});
  for (auto& [channel, queue] : queues_) queue.changed.notify_all();
}

std::optional<Event> Mailbox::take(Channel channel, Deadline deadline) {
  std::unique_lock lock(mutex_);
  Queue& queue = queues_[channel];
  const auto has_news = [&] { return !queue.events.empty() || queue.losses_told < losses_.size(); };
  // Even a wait whose deadline has passed would cost a system call.
  if (!has_news() && (deadline <= Deadline::clock::now() || !queue.changed.wait_until(lock, deadline, has_news))) {
    return std::nullopt;
  }
  if (queue.events.empty()) return losses_[queue.losses_told++];
  Event next = std::move(queue.events.front());
  queue.events.pop_front();
  return next;
}

void Mailbox::discard(Channel channel) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = queues_.find(channel); found != queues_.end()) found->second.events.clear();
}

}  // namespace fanfold::net
