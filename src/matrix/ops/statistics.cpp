// Order statistics and moments of a column, with or without weights.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "matrix/blocks.h"
#include "matrix/compensated_sum.h"
#include "matrix/number_text.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"
#include "matrix/scratch.h"
#include "matrix/sorting.h"

namespace fanfold::ops {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// The first argument, and the second as its weights if the operator has a parameter of that name.
struct Sample {
  explicit Sample(const Arguments& arguments) : values(column_argument(arguments, 0).cells()) {
    if (arguments.size() > 1 && arguments.op().parameters[1].name == "weights") {
      weights = vector_argument(arguments, 1, std::ssize(values)).data();
    }
  }

  [[nodiscard]] double weight(Index i) const { return weights == nullptr ? 1 : weights[i]; }

  template <class Term>
  [[nodiscard]] double average(Term term) const {
    std::array<double, 2> sums{};
    const auto sum_block = [&](Index begin, Index end, double* partial) {
      CompensatedSum terms;
      CompensatedSum total_weight;
      for (Index i = begin; i < end; ++i) {
        terms.add(weight(i) * term(values[i]));
        total_weight.add(weight(i));
      }
      partial[0] = terms.total;
      partial[1] = total_weight.total;
    };
    reduce_row_blocks(std::ssize(values), 4, sums, sum_block, [](double* earlier, const double* later) {
      earlier[0] += later[0];
      earlier[1] += later[1];
    });
    return sums[0] / sums[1];
  }

  [[nodiscard]] double mean() const {
    return average([](double value) { return value; });
  }

  std::span<const double> values;
  const double* weights = nullptr;
};

// A sample in rising order, in which an item of weight w stands w times. If it holds NaN, so does every statistic.
class Ranking {
 public:
  explicit Ranking(const Sample& sample) : items_(std::ssize(sample.values)) {
    for (Index i = 0; i < items_.size(); ++i) {
      const double weight = sample.weight(i);
      if (weight < 0 || weight != std::floor(weight) || std::isinf(weight)) {
        fail<JobError>("a weight counts repeats, so it must be a whole number of 0 or more; row {} has {}", i + 1,
                       real_text(weight));
      }
      items_[i] = {sample.values[i], weight};
    }
    if (std::ranges::any_of(items_, [](const Item& item) { return std::isnan(item.value) && item.last_rank > 0; })) {
      std::ranges::fill(items_, Item{kNaN, 1});
    }
    sort_in_parallel(items_.begin(), items_.end(),
                     [](const Item& a, const Item& b) { return sort_key(a.value) < sort_key(b.value); });
    for (Item& item : items_) item.last_rank = (count_ += item.last_rank);
  }

  // Item number ceil(p * n).
  [[nodiscard]] double quantile(double p) const { return at_rank(rank_of(p)); }

  // With an even count, SystemDS averages that item with the next: the median's rule, for any p.
  [[nodiscard]] double averaged_quantile(double p) const {
    const double rank = rank_of(p);
    if (std::fmod(count_, 2) != 0 || p == 0 || rank >= count_) return at_rank(rank);
    return (at_rank(rank) / 2) + (at_rank(rank + 1) / 2);
  }

  [[nodiscard]] double middle_half_mean() const {
    CompensatedSum sum;
    double before = 0;
    for (const Item& item : items_) {
      const double share = std::min(item.last_rank, 0.75 * count_) - std::max(before, 0.25 * count_);
      if (share > 0) sum.add(share * item.value);
      before = item.last_rank;
    }
    return sum.total / (0.5 * count_);
  }

 private:
  struct Item {
    double value;
    double last_rank;  // the weight, until the items are sorted
  };

  [[nodiscard]] double rank_of(double p) const {
    if (!(p >= 0 && p <= 1)) fail<JobError>("a quantile must be from 0 to 1, not {}", real_text(p));
    return std::max(1.0, std::ceil(p * count_));
  }

  [[nodiscard]] double at_rank(double rank) const {
    const Item* found = std::ranges::lower_bound(items_, rank, {}, &Item::last_rank);
    return found == items_.end() ? kNaN : found->value;
  }

  Scratch<Item> items_;
  double count_ = 0;
};

Value weighted_mean(const Arguments& arguments) { return Value(Sample(arguments).mean()); }

Value central_moment(const Arguments& arguments) {
  const Sample sample(arguments);
  const std::int64_t order = integer_argument(arguments, arguments.size() - 1);
  if (order < 2 || order > 4) fail<JobError>("`moment` needs an order of 2, 3 or 4, not {}", order);
  return Value(sample.average([order, mean = sample.mean()](double value) {
    double power = 1;
    for (std::int64_t i = 0; i < order; ++i) power *= value - mean;
    return power;
  }));
}

Value median(const Arguments& arguments) { return Value(Ranking(Sample(arguments)).averaged_quantile(0.5)); }

Value interquartile_mean(const Arguments& arguments) { return Value(Ranking(Sample(arguments)).middle_half_mean()); }

Value quantile(const Arguments& arguments) {
  const Ranking ranking{Sample(arguments)};
  const std::size_t last = arguments.size() - 1;
  if (arguments[last].is_number()) return Value(ranking.averaged_quantile(arguments[last].number()));
  Matrix result = column_argument(arguments, last);
  for (double& cell : std::span(result.mutable_data(), result.size())) cell = ranking.quantile(cell);
  return result;
}

}  // namespace

Table statistics_operators() {
  return {
      {"mean", {{"x"}, {"weights"}}, Form::scalar, weighted_mean},
      {"moment", {{"x"}, {"order"}}, Form::scalar, central_moment},
      {"moment", {{"x"}, {"weights"}, {"order"}}, Form::scalar, central_moment},
      {"median", {{"x"}}, Form::scalar, median},
      {"median", {{"x"}, {"weights"}}, Form::scalar, median},
      {"interQuartileMean", {{"x"}}, Form::scalar, interquartile_mean},
      {"interQuartileMean", {{"x"}, {"weights"}}, Form::scalar, interquartile_mean},
      {"quantile", {{"x"}, {"p"}}, Form::any, quantile},
      {"quantile", {{"x"}, {"weights"}, {"p"}}, Form::any, quantile},
  };
}

}  // namespace fanfold::ops
