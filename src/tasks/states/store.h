#pragma once

#include <compare>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "net/transport.h"

namespace fanfold::tasks {

// The states of some members after a cycle, which travel and are stored together. Its bytes follow from its id.
struct StateId {
  auto operator<=>(const StateId&) const = default;

  std::int64_t cycle = 0;
  std::int64_t batch = 0;
};

struct WantedState {
  StateId id;
  std::vector<net::Rank> holders;  // as far as the root knows
};

// One runner's cache of states, and the service thread that fetches, serves, copies and deletes them while the model
// computes. Any thread may call any method.
class StateStore {
 public:
  using State = std::shared_ptr<const net::Buffer>;

  struct Options {
    std::string folder;  // that all runners share; empty if states need not outlive this one
    std::size_t cache_bytes = 0;
    bool asks_peers = true;
  };
  // How the cache has changed, for the root.
  struct News {
    std::vector<StateId> gained;
    std::vector<StateId> lost;
  };

  StateStore(net::Transport& transport, Options options);
  ~StateStore();

  // Starts to fetch it, and keeps it until it has been released as often.
  void prefetch(const WantedState& wanted);
  void release(StateId id);
  // Waits for a state that has been prefetched. Throws JobError if no peer has it, nor the folder.
  State get(StateId id);

  // `when_safe` is called, perhaps on another thread, once the state would outlive this runner, or with what kept it
  // from that. It waits while too many states are on their way to the folder.
  void put(StateId id, net::Buffer state, std::function<void(std::exception_ptr)> when_safe);
  // No task will need a state of an earlier cycle again.
  void drop_before(std::int64_t cycle);

  News take_news();

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace fanfold::tasks
