#pragma once

#include <chrono>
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
    std::uint64_t job = 0;                     // tells this job's files in the folder from another's
    std::string spill_folder;                  // for what does not fit if there is no `folder`; see base/spill_file.h
    std::chrono::milliseconds patience{2000};  // with a silent peer
    bool syncs = true;                         // so that a safe state outlives a power cut too
  };
  // How the cache has changed, for the root. No state is in both lists.
  struct News {
    std::vector<StateId> gained;
    std::vector<StateId> lost;
  };
  // Where the prefetched states came from. One that this runner had spilled is local.
  struct Fetches {
    std::int64_t local = 0;
    std::int64_t peer = 0;
    std::int64_t folder = 0;
  };

  StateStore(net::Transport& transport, Options options);
  // States that are still on their way to the folder are given up, and their `when_safe` is never called.
  ~StateStore();

  // Starts to fetch it, and keeps it until it has been released as often.
  void prefetch(const WantedState& wanted);
  void release(StateId id);
  // Waits for a state that has been prefetched. Throws JobError if no peer has it, nor the folder.
  State get(StateId id);

  // Memory for put(), with unspecified contents. Where it can it is an old state's, which costs no page faults.
  net::Buffer allocate(std::size_t bytes);
  // `when_safe` is called, perhaps on another thread, once the state would outlive this runner, or with what kept it
  // from that. It waits while too many states are on their way to the folder. Of the new states, the one with the
  // lowest `log_weight` is evicted first.
  void put(StateId id, net::Buffer state, std::function<void(std::exception_ptr)> when_safe, double log_weight = 0);
  // No task will need these again. Like drop_before, it concerns this runner's copies and never the folder.
  void drop(std::span<const StateId> spent);
  // No task will need a state of an earlier cycle again.
  void drop_before(std::int64_t cycle);

  // Each is what has happened since its last call.
  News take_news();
  Fetches take_fetches();

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace fanfold::tasks
