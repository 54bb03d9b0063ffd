#include "jobs/ensemble/stepper.h"

#include <algorithm>
#include <cmath>

#include "base/counted.h"
#include "base/error.h"
#include "matrix/canonical_nan.h"

namespace fanfold::jobs {

std::string whose(const Turn& turn) {
  return turn.cycle == 0 ? text("member {} before cycle 1", turn.member)
                         : text("member {} in cycle {}", turn.member, turn.cycle);
}

void Batch::add_log_weight(double log_weight) {
  if (!(log_weight < INFINITY)) [[unlikely]] {
    const bool lacks_a_value = std::ranges::any_of(observation, [](double value) { return std::isnan(value); });
    fail<JobError>("the log weight of {} is {}\n  help: {}", whose(turn(std::ssize(log_weights), cycle)),
                   std::isnan(log_weight) ? "NaN" : "+Inf",
                   lacks_a_value ? text("row {} of the observations has a null, which the model gets as NaN", cycle)
                                 : "it must be a number, or -Inf for a member that is impossible");
  }
  log_weights.push_back(log_weight);
}

void Batch::add_summary(std::span<const double> summary) {
  const std::size_t earlier = log_weights.size() - 1;
  if (summaries.size() != earlier * summary.size()) [[unlikely]] {
    fail<JobError>("the summary has {} for {}, but had {} for member {}", counted(std::ssize(summary), "value"),
                   whose(turn(std::ssize(log_weights) - 1, cycle)), summaries.size() / earlier, first_member);
  }
  for (const double value : summary) summaries.push_back(canonical(value));
}

}  // namespace fanfold::jobs
