#include "runtime/spread/dealer.h"

#include <algorithm>

#include "net/channels.h"
#include "runtime/spread/error_wire.h"

namespace fanfold::runtime::spread {

Dealer::Dealer(net::Transport& transport, Sequencer& sequencer, SharedVariables& variables, Context& context,
               std::vector<TaskPartitioner> supplies, std::span<const std::int64_t> workers)
    : transport_(transport),
      sequencer_(sequencer),
      supplies_(std::move(supplies)),
      peers_(workers.size()),
      collector_(sequencer, variables, context,
                 [this](net::Rank runner, Task task, std::int64_t bytes, const std::exception_ptr& error) {
                   net::WireWriter receipt;
                   put_error(receipt.put(ToRunner::taken).put(task.begin).put(bytes), error);
                   tell(runner, receipt);
                 }) {
  for (net::Rank rank = kRoot + 1; rank < transport.ranks(); ++rank) peers_[rank].is_present = workers[rank] > 0;
  // Round by round, so that the first tasks, which may be the largest, go to different ranks.
  for (std::int64_t worker = 0; worker < std::ranges::max(workers); ++worker) {
    if (const std::optional<Task> task = worker < workers[kRoot] ? take_for(kRoot) : std::nullopt)
      own_.push_back(*task);
    for (net::Rank rank = kRoot + 1; rank < transport.ranks(); ++rank) {
      if (worker < workers[rank]) deal_to(rank);
    }
  }
  if (std::ranges::none_of(peers_, &Peer::is_present)) return;
  listener_.emplace(transport, net::channels::kTasks,
                    Listener::Duties{[this](const net::Event& event) { return handle(event); },
                                     [this] { sequencer_.stop_after(Sequencer::kBeforeAll); }});
}

std::optional<Task> Dealer::next() {
  const std::scoped_lock lock(mutex_);
  catch_up();
  if (own_.empty()) return take_for(kRoot);
  const Task task = own_.front();
  own_.pop_front();
  return sequencer_.is_wanted(task) ? std::optional(task) : std::nullopt;
}

void Dealer::wait_for_runners() {
  if (listener_) listener_->wait();
}

bool Dealer::handle(const net::Event& event) {
  net::WireReader in(event);
  const std::scoped_lock lock(mutex_);
  Peer& peer = peers_[event.peer];
  in.require(peer.is_present);
  const auto kind = in.get<ToRoot>();
  if (kind == ToRoot::want) {
    for (auto count = in.get<std::int64_t>(); count > 0 && !peer.has_all_tasks; --count) deal_to(event.peer);
  } else if (kind == ToRoot::page_part) {
    peer.page.put_raw(in.get_rest());
  } else if (kind == ToRoot::page) {
    const auto first_block = in.get<std::int64_t>();
    const auto page = in.get<Page>();
    collector_.add(event.peer, first_block, page, peer.page.put_raw(in.get_rest()).take());
    catch_up();
  } else {
    in.require(kind == ToRoot::leave);
    tell(event.peer, net::WireWriter().put(ToRunner::farewell));
    peer.is_present = false;
    return std::ranges::any_of(peers_, &Peer::is_present);
  }
  return true;
}

// After a failure, a rank with a supply of its own may still have earlier tasks, whose errors would come first.
std::optional<Task> Dealer::take_for(net::Rank rank) {
  const std::optional<Task> task = supplies_[supplies_.size() > 1 ? rank : 0].next();
  return task && sequencer_.is_wanted(*task) ? task : std::nullopt;
}

void Dealer::deal_to(net::Rank runner) {
  if (const std::optional<Task> task = take_for(runner)) {
    collector_.expect(*task, runner);
    tell(runner, net::WireWriter().put(ToRunner::task).put(*task));
  } else if (!std::exchange(peers_[runner].has_all_tasks, true)) {
    tell(runner, net::WireWriter().put(ToRunner::no_more));
  }
}

void Dealer::catch_up() {
  collector_.catch_up();
  if (sequencer_.failed_at() >= told_to_stop_after_) return;
  told_to_stop_after_ = sequencer_.failed_at();
  for (net::Rank rank = 0; rank < transport_.ranks(); ++rank)
    tell(rank, net::WireWriter().put(ToRunner::stop).put(told_to_stop_after_));
}

void Dealer::tell(net::Rank runner, net::WireWriter& message) {
  if (peers_[runner].is_present) transport_.send(runner, net::channels::kTaskReplies, message.take());
}

}  // namespace fanfold::runtime::spread
