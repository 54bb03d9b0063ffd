// A user's own program as the model.
#include <array>

#include "base/counted.h"
#include "base/error.h"
#include "jobs/ensemble/stepper.h"

namespace fanfold::jobs {
namespace {

class ExternalStepper final : public Stepper {
 public:
  explicit ExternalStepper(Model& model) : model_(model) {}

  StateShape probe(const Turn& turn) override {
    const StateShape shape{std::ssize(model_.init(turn)), 1};
    if (!shape.is_valid()) fail<JobError>("the model's state has no values");
    return shape;
  }

  void step(Batch& batch) override {
    const std::size_t values = batch.shape.values();
    for (std::int64_t at = 0; at < batch.members; ++at) {
      const std::vector<double> first = batch.parents.empty() ? init(batch, at) : std::vector<double>();
      const double* parent = batch.parents.empty() ? first.data() : batch.parents[at];
      summary_.clear();
      batch.add_log_weight(
          model_.advance(batch.turn(at, batch.cycle), {parent, values}, batch.observation, batch.state(at), summary_));
      if (summary_.empty() && batch.shape.values() > StateShape::kMostWithoutSummary) {
        fail<JobError>("the model gives no summary, which a state of more than {} values needs; this one has {}",
                       StateShape::kMostWithoutSummary, with_separators(batch.shape.values()));
      }
      batch.add_summary(summary_.empty() ? batch.state(at) : summary_);
    }
  }

  // The model weighs each member as it steps it.
  void weigh(Batch& /*batch*/) override {}

 private:
  std::vector<double> init(const Batch& batch, std::int64_t at) {
    const Turn turn = batch.turn(at, 0);
    std::vector<double> state = model_.init(turn);
    if (std::ssize(state) == batch.shape.values()) return state;
    fail<JobError>("the state has {} for {}, but {} for member 1", counted(std::ssize(state), "value"), whose(turn),
                   with_separators(batch.shape.values()));
  }

  Model& model_;
  std::vector<double> summary_;
};

}  // namespace

void run_members(const RunnerPlace& place, std::string_view brief, Model& model) {
  const EnsembleBrief job = EnsembleBrief::read(brief);
  if (!job.is_external) {
    fail<InputError>("this ensemble runs `{}`; for a program of your own, start it with --external instead",
                     job.model.script.name);
  }
  ExternalStepper stepper(model);
  run_batches(place, job, std::array<Stepper*, 1>{&stepper});
}

}  // namespace fanfold::jobs
