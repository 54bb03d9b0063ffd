#include "jobs/ensemble/sources.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/wire.h"

namespace fanfold::jobs {
namespace {

class Probe final : public tasks::Source {
 public:
  [[nodiscard]] StateShape shape() const { return shape_; }

  std::optional<tasks::Task> next_for(net::Rank /*runner*/) override {
    if (!std::exchange(is_owed_, false)) return std::nullopt;
    return tasks::Task{0, BatchOrder().bytes()};
  }
  void finish(tasks::TaskId /*task*/, net::Rank runner, std::string_view result) override {
    WireReader reader(result, runner);
    shape_ = reader.get<StateShape>();
    reader.require(shape_.is_valid());
    is_owed_ = false;
  }
  void take_back(tasks::TaskId /*task*/) override { is_owed_ = true; }
  [[nodiscard]] std::size_t backlog() const override { return is_owed_ ? 1 : 0; }
  [[nodiscard]] bool is_done() const override { return shape_.is_valid(); }
  [[nodiscard]] std::string describe(tasks::TaskId /*task*/) const override { return "the first state of member 1"; }

 private:
  bool is_owed_ = true;
  StateShape shape_;
};

}  // namespace

StateShape ask_for_shape(tasks::Server& server) {
  Probe probe;
  server.serve(probe);
  return probe.shape();
}

CycleSource::CycleSource(Batching batching, StateShape shape, std::int64_t last_cycle)
    : last_cycle_(last_cycle), order_{.batching = batching, .shape = shape}, weights_(batching.batches()) {}

std::span<const std::int32_t> CycleSource::ancestors_of(std::int64_t batch) const {
  if (ancestors_.empty()) return {};
  return ancestors_.subspan(order_.batching.first(batch), order_.batching.count(batch));
}

void CycleSource::begin(std::int64_t cycle, std::span<const double> observation,
                        std::span<const std::int32_t> ancestors) {
  order_.cycle = cycle;
  order_.is_last = cycle == last_cycle_;
  order_.observation.assign(observation.begin(), observation.end());
  ancestors_ = ancestors;
  unfinished_ = std::ssize(weights_);

  const Batching& batching = order_.batching;
  std::vector<std::vector<tasks::StateId>> parents(weights_.size());
  for (std::int64_t batch = 0; batch < unfinished_; ++batch) {
    const std::span<const std::int32_t> own = ancestors_of(batch);
    for (auto ancestor = own.begin(); ancestor != own.end();) {
      const std::int64_t parent = *ancestor / batching.size;
      parents[batch].push_back({cycle - 1, parent});
      ancestor = std::lower_bound(ancestor, own.end(), batching.first(parent + 1));
    }
  }
  placement_.begin_cycle(std::move(parents));
}

std::optional<tasks::Task> CycleSource::next_for(net::Rank runner) {
  std::optional<tasks::Placement::Assignment> assignment = placement_.next_for(runner);
  if (!assignment) return std::nullopt;
  order_.batch = assignment->batch;
  order_.parents = std::move(assignment->parents);
  order_.spent = std::move(assignment->spent);
  std::ranges::sort(order_.parents, {}, &tasks::WantedState::id);
  const std::span<const std::int32_t> ancestors = ancestors_of(order_.batch);
  order_.ancestors.assign(ancestors.begin(), ancestors.end());
  return tasks::Task{(order_.cycle * weights_.size()) + order_.batch, order_.bytes()};
}

void CycleSource::finish(tasks::TaskId task, net::Rank runner, std::string_view result) {
  const std::int64_t batch = batch_of(task);
  BatchResult read = BatchResult::read(result, runner);
  if (std::ssize(read.weights.weights) != order_.batching.count(batch)) malformed(runner);
  weights_[batch] = std::move(read.weights);
  placement_.learn(runner, read.news);
  placement_.finish(batch);
  --unfinished_;

  ++tasks_;
  runners_.insert(runner);
  fetches_.local += read.fetches.local;
  fetches_.peer += read.fetches.peer;
  fetches_.folder += read.fetches.folder;
}

std::string CycleSource::describe(tasks::TaskId task) const {
  const std::int64_t first = order_.batching.first(batch_of(task)) + 1;
  const std::int64_t last = first + order_.batching.count(batch_of(task)) - 1;
  return text("{} of cycle {}", first == last ? text("member {}", first) : text("members {} to {}", first, last),
              task / weights_.size());
}

void CycleSource::add_counts_to(EnsembleReport& report) const {
  report.tasks = tasks_;
  report.runners = std::ssize(runners_);
  report.fetches = fetches_;
}

}  // namespace fanfold::jobs
