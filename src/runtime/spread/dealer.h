#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/spread/collector.h"
#include "runtime/spread/protocol.h"

namespace fanfold::runtime::spread {

// The root, while a spread loop runs: it hands tasks to its own workers and to the runners as they ask, and passes the
// runners' journals to a Collector.
class Dealer {
 public:
  // There is one of `supplies` for all ranks, or one for each. A rank with no workers takes no part.
  Dealer(net::Transport& transport, Sequencer& sequencer, SharedVariables& variables, Context& context,
         std::vector<TaskPartitioner> supplies, std::span<const std::int64_t> workers);

  // For the root's own workers, at first and after each task.
  std::optional<Task> next();
  // Once they have ended. Afterwards every journal that matters has taken effect.
  void wait_for_runners();

 private:
  struct Peer {
    bool is_present = false;
    bool has_all_tasks = false;
    net::WireWriter page;  // its parts so far
  };

  bool handle(const net::Event& event);
  // The rest need the lock.
  std::optional<Task> take_for(net::Rank rank);
  void deal_to(net::Rank runner);
  void catch_up();
  void tell(net::Rank runner, net::WireWriter& message);

  net::Transport& transport_;
  Sequencer& sequencer_;
  std::mutex mutex_;
  std::vector<TaskPartitioner> supplies_;
  std::deque<Task> own_;
  std::vector<Peer> peers_;
  Collector collector_;
  std::int64_t told_to_stop_after_ = Sequencer::kNever;
  std::optional<Listener> listener_;
};

}  // namespace fanfold::runtime::spread
