#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/common/elastic.h"

namespace fanfold::jobs {

// One member's turn in one cycle. All that it computes must follow from these and its state.
struct Turn {
  std::int64_t member;  // from 1
  std::int64_t cycle;   // from 1, and 0 for init
  std::uint64_t seed;   // of this member and cycle
};

// What one slot of a runner steps members with. All members' states have the same number of values.
class Model {
 public:
  virtual ~Model() = default;

  virtual std::vector<double> init(const Turn& turn) = 0;
  // Writes the state after the step to `next`, and returns its log weight. `summary` has as many values as the model
  // gives, and is left empty by one that has none.
  virtual double advance(const Turn& turn, std::span<const double> state, std::span<const double> observation,
                         std::span<double> next, std::vector<double>& summary) = 0;
};

// A runner's part in an ensemble whose model is a program of the user's. It has one slot, which is the calling thread.
void run_members(const RunnerPlace& place, std::string_view brief, Model& model);

}  // namespace fanfold::jobs
