#include "jobs/ensemble/filter.h"

#include <algorithm>
#include <cmath>

#include "base/counted.h"
#include "base/error.h"

namespace fanfold::jobs {

BatchWeights weigh_batch(std::vector<double> log_weights, std::span<const double> summaries) {
  const std::size_t width = summaries.size() / log_weights.size();
  const double largest = std::ranges::max(log_weights);
  std::vector<double> weighted_sums(width);
  double sum = 0;
  double sum_of_squares = 0;
  for (std::size_t member = 0; member < log_weights.size(); ++member) {
    double& weight = log_weights[member];
    weight = weight == -INFINITY ? 0 : std::exp(weight - largest);
    if (weight == 0) continue;
    sum += weight;
    sum_of_squares += weight * weight;
    for (std::size_t at = 0; at < width; ++at) weighted_sums[at] += weight * summaries[(member * width) + at];
  }
  return {largest, sum, sum_of_squares, std::move(weighted_sums), std::move(log_weights)};
}

CycleWeights::CycleWeights(std::span<const BatchWeights> batches, std::int64_t cycle)
    : batches_(batches),
      cycle_(cycle),
      largest_log_(std::ranges::max_element(batches, {}, &BatchWeights::largest_log)->largest_log) {
  if (largest_log_ == -INFINITY) {
    fail<JobError>(
        "every member has a log weight of -Inf in cycle {0}, so none can go on\n  help: check row {0} of the "
        "observations, or use more --members",
        cycle);
  }
  for (const BatchWeights& batch : batches) {
    members_ += std::ssize(batch.weights);
    sum_ += scales_.emplace_back(std::exp(batch.largest_log - largest_log_)) * batch.sum;
  }
}

void CycleWeights::add_row_to(Estimates& estimates) const {
  const std::int64_t earlier = estimates.cycles();
  if (earlier == 0) estimates.means = std::ssize(batches_.front().weighted_sums);
  std::vector<double> means(estimates.means);
  double sum_of_squares = 0;
  std::int64_t member = 1;
  for (std::size_t at = 0; at < batches_.size(); member += std::ssize(batches_[at++].weights)) {
    const BatchWeights& batch = batches_[at];
    if (batch.weighted_sums.size() != means.size()) {
      fail<JobError>("the summary has {} for member {} in cycle {}, but had {} for member 1 in cycle 1",
                     counted(std::ssize(batch.weighted_sums), "value"), member, cycle_, means.size());
    }
    const double scale = scales_[at];
    if (scale == 0) continue;
    sum_of_squares += scale * scale * batch.sum_of_squares;
    for (std::size_t mean = 0; mean < means.size(); ++mean) means[mean] += scale * batch.weighted_sums[mean];
  }
  const double before = earlier == 0 ? 0 : estimates.at(earlier - 1, Estimates::kLogLikelihood);
  estimates.cells.push_back(sum_ * sum_ / sum_of_squares);
  estimates.cells.push_back(before + (largest_log_ + std::log(sum_ / static_cast<double>(members_))));
  for (const double mean : means) estimates.cells.push_back(mean / sum_);
}

// The runners wait for this, so it has no branch that depends on a weight: each member marks the place of its first
// child, where the next member overwrites it if it has none, and a second pass spreads the marks.
void CycleWeights::resample(double offset, std::vector<std::int32_t>& ancestors) const {
  const auto all = static_cast<double>(members_);
  ancestors.assign(members_ + 1, 0);
  double share = 0;
  std::int64_t children = 0;
  std::int32_t member = 0;
  std::int32_t last_with_weight = 0;
  for (std::size_t at = 0; at < batches_.size(); ++at) {
    const double scale = scales_[at] * all / sum_;
    for (const double weight : batches_[at].weights) {
      const double own = weight * scale;
      ancestors[children] = member;
      last_with_weight = own > 0 ? member : last_with_weight;
      share += own;
      children = members_ - static_cast<std::int64_t>(std::clamp(all - share + offset, 0.0, all));
      ++member;
    }
  }
  ancestors.pop_back();
  // Rounding may have left the last child to members of no weight.
  std::int32_t latest = 0;
  for (std::int32_t& ancestor : ancestors) {
    latest = std::max(latest, ancestor);
    ancestor = std::min(latest, last_with_weight);
  }
}

}  // namespace fanfold::jobs
