#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "jobs/ensemble/messages.h"
#include "jobs/ensemble/model.h"

namespace fanfold::jobs {

// One batch of members in one cycle, as a slot works on it.
struct Batch {
  [[nodiscard]] Turn turn(std::int64_t at, std::int64_t of_cycle) const {
    return {first_member + at, of_cycle, seed_of_turn(seed, of_cycle, first_member + at)};
  }
  [[nodiscard]] std::span<double> state(std::int64_t at) const {
    return states.subspan(at * shape.values(), shape.values());
  }
  // Each member in turn adds the first and then the second. They throw JobError for what the filter cannot use.
  void add_log_weight(double log_weight);
  void add_summary(std::span<const double> summary);

  std::uint64_t seed = 0;
  std::int64_t cycle = 0;
  std::int64_t first_member = 1;
  std::int64_t members = 0;
  StateShape shape;
  std::span<const double> observation;
  std::vector<const double*> parents;  // each member's state before the step; none in the first cycle
  std::span<double> states;            // after it

  std::vector<double> log_weights;
  std::vector<double> summaries;
};

// Takes one slot's batches through a model. What it throws names the member and the cycle.
class Stepper {
 public:
  virtual ~Stepper() = default;

  // Of the state that init gives.
  virtual StateShape probe(const Turn& turn) = 0;
  // Between them, these two write the batch's states, and add its log weights and summaries.
  virtual void step(Batch& batch) = 0;
  virtual void weigh(Batch& batch) = 0;
};

// "member 3 in cycle 2"
std::string whose(const Turn& turn);

// A runner's whole part in an ensemble, with a stepper for each slot.
void run_batches(const RunnerPlace& place, const EnsembleBrief& brief, std::span<Stepper* const> steppers);

}  // namespace fanfold::jobs
