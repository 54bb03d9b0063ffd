// A runner's side of an ensemble: orders in, states to the store, and weights to the root.
#include <cmath>
#include <utility>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/room.h"
#include "base/spill_file.h"
#include "base/wire.h"
#include "fanfold/trace.h"
#include "jobs/ensemble/filter.h"
#include "jobs/ensemble/stepper.h"
#include "tasks/runner.h"

namespace fanfold::jobs {
namespace {

const trace::Name kModel("model");
const trace::Name kWeight("weight");
const trace::Name kStore("store state");

using tasks::StateStore;

class BatchWorker final : public tasks::Worker {
 public:
  BatchWorker(const RunnerPlace& place, const EnsembleBrief& brief, std::span<Stepper* const> steppers)
      : seed_(brief.seed),
        steppers_(steppers),
        store_(place.transport,
               {.folder = brief.state_folder,
                .cache_bytes =
                    brief.cache_bytes > 0 ? brief.cache_bytes : default_memory_limit() / 2 / place.runners_on_host,
                .asks_peers = brief.asks_peers,
                .job = brief.run,
                .spill_folder = spill_folder(""),
                .syncs = brief.syncs}) {}

  void expect(const tasks::Task& task) override {
    const BatchOrder order = BatchOrder::read_states(task.description);
    if (!order.parents.empty()) store_.drop_before(order.parents.front().id.cycle);
    if (!order.spent.empty()) store_.drop(order.spent);
    for (const tasks::WantedState& parent : order.parents) store_.prefetch(parent);
  }

  void give_up(const tasks::Task& task) override { release(BatchOrder::read_states(task.description).parents); }

  void run(const tasks::Task& task, int slot, tasks::Reply reply) override {
    const BatchOrder order = BatchOrder::read(task.description);
    Stepper& stepper = *steppers_[slot];
    if (order.cycle == BatchOrder::kProbe) {
      reply.finish(std::string(WireWriter().put(stepper.probe({1, 0, seed_of_turn(seed_, 0, 1)})).bytes()));
      return;
    }

    require_room(bytes_of(order, order.batch));
    net::Buffer states = store_.allocate(bytes_of(order, order.batch));
    Batch batch{.seed = seed_,
                .cycle = order.cycle,
                .first_member = order.batching.first(order.batch) + 1,
                .members = order.batching.count(order.batch),
                .shape = order.shape,
                .observation = order.observation,
                .states = {reinterpret_cast<double*>(states.data()), states.size() / sizeof(double)}};
    batch.log_weights.reserve(batch.members);
    step(order, stepper, batch);
    BatchWeights weights = weigh(stepper, batch);
    if (order.is_last) return report(std::move(weights), reply);

    const trace::Scope storing(kStore, order.batch);
    const double log_weight = weights.largest_log + std::log(weights.sum);
    store_.put(
        {order.cycle, order.batch}, std::move(states),
        [this, weights = std::move(weights), reply = std::move(reply)](std::exception_ptr error) mutable {
          error ? reply.fail(std::move(error)) : report(std::move(weights), reply);
        },
        log_weight);
  }

 private:
  static std::size_t bytes_of(const BatchOrder& order, std::int64_t batch) {
    const std::int64_t members = order.batching.count(batch);
    const std::size_t each = order.shape.values() * sizeof(double);
    require_size(static_cast<double>(members) * static_cast<double>(each),
                 [&] { return text("the states of a batch of {}", counted(members, "member")); });
    return members * each;
  }

  void release(std::span<const tasks::WantedState> parents) {
    for (const tasks::WantedState& parent : parents) store_.release(parent.id);
  }

  // The pointers are valid while the result is kept.
  std::vector<StateStore::State> find_parents(const BatchOrder& order, std::vector<const double*>& parents) {
    std::vector<StateStore::State> held;
    parents.reserve(order.ancestors.size());
    auto ancestor = order.ancestors.begin();
    for (const auto& [id, holders] : order.parents) {
      const net::Buffer& stored = *held.emplace_back(store_.get(id));
      if (stored.size() != bytes_of(order, id.batch))
        fail<JobError>("the states of batch {} after cycle {} have the wrong size", id.batch, id.cycle);
      const std::int64_t first = order.batching.first(id.batch);
      const std::int64_t end = first + order.batching.count(id.batch);
      for (; ancestor != order.ancestors.end() && *ancestor >= first && *ancestor < end; ++ancestor)
        parents.push_back(reinterpret_cast<const double*>(stored.data()) +
                          ((*ancestor - first) * order.shape.values()));
    }
    if (ancestor != order.ancestors.end()) malformed(0);
    return held;
  }

  void step(const BatchOrder& order, Stepper& stepper, Batch& batch) {
    try {
      const std::vector<StateStore::State> held = find_parents(order, batch.parents);
      const trace::Scope stepping(kModel, order.batch);
      stepper.step(batch);
    } catch (...) {
      release(order.parents);
      throw;
    }
    release(order.parents);
  }

  static BatchWeights weigh(Stepper& stepper, Batch& batch) {
    const trace::Scope weighing(kWeight, batch.first_member);
    stepper.weigh(batch);
    return weigh_batch(std::move(batch.log_weights), batch.summaries);
  }

  void report(BatchWeights weights, const tasks::Reply& reply) {
    reply.finish(BatchResult{std::move(weights), store_.take_fetches(), store_.take_news()}.bytes());
  }

  std::uint64_t seed_;
  std::span<Stepper* const> steppers_;
  StateStore store_;
};

}  // namespace

void run_batches(const RunnerPlace& place, const EnsembleBrief& brief, std::span<Stepper* const> steppers) {
  BatchWorker worker(place, brief, steppers);
  tasks::run_tasks(
      place.transport, worker,
      {.slots = static_cast<int>(steppers.size()), .ahead = 1, .pollers = place.pollers, .leaving = &place.leaving});
}

}  // namespace fanfold::jobs
