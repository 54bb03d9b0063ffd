// The state-space filter of exponential smoothing. A step needs the one before it, so no matrix algebra can stand in
// for the loop over time; what runs side by side is the columns, each a filter of its own.
#include <algorithm>
#include <cmath>

#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"

namespace fanfold::ops {
namespace {

constexpr Index kWeightRows = 4;  // alpha, beta, gamma, phi
constexpr Index kTrendRows = 2;   // a state's level and trend, which its seasons follow

enum class Seasons : std::uint8_t { none, additive, multiplicative };

// One observation for each of `count` filters, or one for all if kStride is 0. `season` is that of this step.
template <Seasons kSeasons, Index kStride>
void advance(Index count, const double* __restrict observed, const double* __restrict weights, double* __restrict level,
             double* __restrict trend, double* __restrict season, double* __restrict predicted) {
  const double* alpha = weights;
  const double* beta = alpha + count;
  const double* gamma = beta + count;
  const double* phi = gamma + count;
  for (Index i = 0; i < count; ++i) {
    const double slope = phi[i] * trend[i];
    const double base = level[i] + slope;
    double prediction = base;
    if constexpr (kSeasons == Seasons::additive) prediction += season[i];
    if constexpr (kSeasons == Seasons::multiplicative) prediction *= season[i];
    predicted[i] = prediction;

    const double value = observed[i * kStride];
    const bool missing = std::isnan(value);
    const double error = missing ? 0 : value - prediction;
    double adjusted = error;
    if constexpr (kSeasons == Seasons::multiplicative) adjusted = missing ? 0 : error / season[i];
    level[i] = base + (alpha[i] * adjusted);
    trend[i] = slope + (beta[i] * adjusted);
    if constexpr (kSeasons == Seasons::additive) season[i] += gamma[i] * error;
    if constexpr (kSeasons == Seasons::multiplicative) season[i] += missing ? 0 : gamma[i] * error / level[i];
  }
}

template <Seasons kSeasons>
Matrix filter(const Matrix& y, const Matrix& weights, Matrix& state) {
  const Index count = state.cols();
  const Index period = state.rows() - kTrendRows;
  Matrix predictions = Matrix::uninitialized(y.rows(), count);
  double* predicted = predictions.mutable_data();
  double* level = state.mutable_data();
  double* seasons = level + (kTrendRows * count);
  const double* observed = y.data();
  const double* weight_cells = weights.data();
  const Index width = y.cols();
  const auto step = width == 1 ? advance<kSeasons, 0> : advance<kSeasons, 1>;

  Index phase = 0;
  for (Index left = y.rows(); left > 0; --left) {
    step(count, observed, weight_cells, level, level + count, seasons + (phase * count), predicted);
    observed += width;
    predicted += count;
    if (++phase >= period) phase = 0;
  }
  // The next step's season comes first, as it did on entry.
  std::rotate(seasons, seasons + (phase * count), seasons + (period * count));
  return predictions;
}

Value smooth(const Arguments& arguments) {
  const Matrix& y = matrix_argument(arguments, 0);
  const Matrix& weights = matrix_argument(arguments, 1);
  Matrix state = matrix_argument(arguments, 2);
  const bool multiplicative = boolean_argument(arguments, 3);
  if (weights.rows() != kWeightRows) wrong_argument(arguments, 1, "a matrix of four rows");
  if (state.rows() < kTrendRows || state.cols() != weights.cols()) {
    wrong_argument(arguments, 2, "two or more rows, each as wide as `weights`,");
  }
  if (y.cols() != 1 && y.cols() != weights.cols()) {
    wrong_argument(arguments, 0, "one column, or as many as `weights` has,");
  }

  auto* run = multiplicative ? filter<Seasons::multiplicative> : filter<Seasons::additive>;
  if (state.rows() == kTrendRows) run = filter<Seasons::none>;
  Matrix predictions = run(y, weights, state);
  return Value(List{.entries = {std::move(predictions), std::move(state)}});
}

}  // namespace

Table smoothing_operators() {
  return {
      {.name = "expSmooth",
       .parameters = {{"y"}, {"weights"}, {"state"}, {"multiplicative", Value(false)}},
       .form = Form::list,
       .run = smooth,
       .results = 2},
  };
}

}  // namespace fanfold::ops
