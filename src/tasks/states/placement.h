#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tasks/states/store.h"

namespace fanfold::tasks {

// The root's knowledge of where states are, and its choice of who steps which batch of children. It does no I/O.
class Placement {
 public:
  struct Assignment {
    std::int64_t batch;
    std::vector<WantedState> parents;
    std::vector<StateId> spent;  // for this runner's StateStore::drop
  };

  Placement();
  ~Placement();

  // `parents[b]` is what batch b needs, and is empty in the first cycle. All the batches are then owed.
  void begin_cycle(std::vector<std::vector<StateId>> parents);
  // Prefers a batch whose parents the runner holds or is fetching. Empty only if none is owed.
  std::optional<Assignment> next_for(net::Rank runner);
  void take_back(std::int64_t batch);
  void finish(std::int64_t batch);
  [[nodiscard]] std::size_t owed() const;

  void learn(net::Rank runner, const StateStore::News& news);
  void forget(net::Rank runner);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fanfold::tasks
