#pragma once

#include <set>
#include <span>
#include <vector>

#include "jobs/ensemble/messages.h"
#include "tasks/server.h"
#include "tasks/states/placement.h"

namespace fanfold::jobs {

// Has a runner tell the shape of a state, since the root runs no model and sees no state.
StateShape ask_for_shape(tasks::Server& server);

// The tasks of one cycle after another.
class CycleSource final : public tasks::Source {
 public:
  CycleSource(Batching batching, StateShape shape, std::int64_t last_cycle);

  // `ancestors` is empty in the first cycle, and must last until the cycle is done.
  void begin(std::int64_t cycle, std::span<const double> observation, std::span<const std::int32_t> ancestors);
  // Once it is done.
  [[nodiscard]] std::span<const BatchWeights> weights() const { return weights_; }
  void add_counts_to(EnsembleReport& report) const;

  std::optional<tasks::Task> next_for(net::Rank runner) override;
  void finish(tasks::TaskId task, net::Rank runner, std::string_view result) override;
  void take_back(tasks::TaskId task) override { placement_.take_back(batch_of(task)); }
  void forget(net::Rank runner) override { placement_.forget(runner); }
  [[nodiscard]] std::size_t backlog() const override { return placement_.owed(); }
  [[nodiscard]] bool is_done() const override { return unfinished_ == 0; }
  [[nodiscard]] std::string describe(tasks::TaskId task) const override;

 private:
  [[nodiscard]] std::int64_t batch_of(tasks::TaskId task) const {
    return static_cast<std::int64_t>(task % weights_.size());
  }
  [[nodiscard]] std::span<const std::int32_t> ancestors_of(std::int64_t batch) const;

  std::int64_t last_cycle_;
  BatchOrder order_;  // the latest
  std::span<const std::int32_t> ancestors_;
  tasks::Placement placement_;
  std::vector<BatchWeights> weights_;
  std::int64_t unfinished_ = 0;

  std::int64_t tasks_ = 0;
  std::set<net::Rank> runners_;
  EnsembleReport::Fetches fetches_;
};

}  // namespace fanfold::jobs
