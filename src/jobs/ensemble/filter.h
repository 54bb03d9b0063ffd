#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "jobs/ensemble/messages.h"

// The particle filter's arithmetic. Sums go member by member within a batch, and then batch by batch.
namespace fanfold::jobs {

// `log_weights` are below +Inf, and `summaries` has a row for each. A member of no weight counts for nothing, even if
// its summary is NaN.
BatchWeights weigh_batch(std::vector<double> log_weights, std::span<const double> summaries);

// The output so far: for each cycle, its ess, the log-likelihood, and the means.
struct Estimates {
  static constexpr std::int64_t kEss = 0;
  static constexpr std::int64_t kLogLikelihood = 1;
  static constexpr std::int64_t kFirstMean = 2;

  [[nodiscard]] std::int64_t width() const { return kFirstMean + means; }
  [[nodiscard]] std::int64_t cycles() const { return std::ssize(cells) / width(); }
  [[nodiscard]] double at(std::int64_t row, std::int64_t column) const { return cells[(row * width()) + column]; }

  std::int64_t means = 0;  // in a row; known from the first cycle on
  std::vector<double> cells;
};

// All the weights of one cycle.
class CycleWeights {
 public:
  // Throws JobError if no member has any weight. The batches must outlive it.
  CycleWeights(std::span<const BatchWeights> batches, std::int64_t cycle);

  // Throws JobError if the summaries differ in size.
  void add_row_to(Estimates& estimates) const;
  // Systematic: child i descends from the member whose share of [0, 1) holds (i + offset) / members.
  void resample(double offset, std::vector<std::int32_t>& ancestors) const;

 private:
  std::span<const BatchWeights> batches_;
  std::int64_t cycle_;
  std::int64_t members_ = 0;
  double largest_log_;
  std::vector<double> scales_;  // from each batch's largest weight to the cycle's
  double sum_ = 0;
};

}  // namespace fanfold::jobs
