#include "net/in_process.h"

#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/parallel.h"

namespace fanfold::net {
namespace {

class Mailbox {
 public:
  void put(Rank from, Channel channel, Buffer message) {
    const std::scoped_lock lock(mutex_);
    queues_[channel].messages.push_back({Event::Kind::message, from, std::move(message)});
    changed_.notify_all();
  }

  void report_loss(Rank peer, const std::string& cause) {
    const std::scoped_lock lock(mutex_);
    losses_.push_back({Event::Kind::lost, peer, {}, cause});
    changed_.notify_all();
  }

  std::optional<Event> take(Channel channel, Deadline deadline) {
    std::unique_lock lock(mutex_);
    Queue& queue = queues_[channel];
    const auto has_news = [&] { return !queue.messages.empty() || queue.losses_told < losses_.size(); };
    if (!changed_.wait_until(lock, deadline, has_news)) return std::nullopt;
    if (queue.messages.empty()) return losses_[queue.losses_told++];
    Event next = std::move(queue.messages.front());
    queue.messages.pop_front();
    return next;
  }

 private:
  struct Queue {
    std::deque<Event> messages;
    std::size_t losses_told = 0;
  };

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Channel, Queue> queues_;
  std::vector<Event> losses_;
};

class InProcessTransport : public Transport {
 public:
  InProcessTransport(Rank rank, std::vector<Mailbox>& mailboxes) : rank_(rank), mailboxes_(mailboxes) {}

  [[nodiscard]] Rank rank() const override { return rank_; }
  [[nodiscard]] int ranks() const override { return static_cast<int>(mailboxes_.size()); }

  void send(Rank to, Channel channel, Buffer message) override {
    mailboxes_[to].put(rank_, channel, std::move(message));
  }
  std::optional<Event> receive(Channel channel, Deadline deadline) override {
    return mailboxes_[rank_].take(channel, deadline);
  }

 private:
  Rank rank_;
  std::vector<Mailbox>& mailboxes_;
};

}  // namespace

void run_in_process(int ranks, FunctionRef<void(Transport&)> job, std::atomic<bool>* failed) {
  std::vector<Mailbox> mailboxes(ranks);
  std::once_flag first;
  std::exception_ptr first_failure;
  const auto run_rank = [&](Rank rank) {
    InProcessTransport transport(rank, mailboxes);
    try {
      job(transport);
    } catch (const std::exception& error) {
      std::call_once(first, [&] { first_failure = std::current_exception(); });
      if (failed != nullptr) *failed = true;
      for (Mailbox& mailbox : mailboxes) mailbox.report_loss(rank, error.what());
    }
  };
  if (ranks == 1) {
    run_rank(0);
  } else {
    run_side_by_side(ranks, run_rank);
  }
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace fanfold::net
