// Variances, standard deviations and covariances. Each takes two passes, and measures from the first value, so that
// data far from zero lose no digits and constant data give exactly 0.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "matrix/blocks.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/per_row.h"
#include "matrix/ops/topics.h"
#include "matrix/scratch.h"
#include "matrix/split/operators.h"
#include "matrix/striped_sum.h"

namespace fanfold::ops {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// As in SystemDS, a single value has no spread.
double sample_variance(double squares, double count) { return count == 1 ? squares : squares / (count - 1); }

// The sum of term(i) for i below `count`.
template <class Term>
double sum_of(Index count, Term term) {
  constexpr Index kLanes = 8;
  const auto sum_block = [&](Index begin, Index end, double* partial) {
    std::array<double, kLanes> lanes{};
    Index i = begin;
    for (; i + kLanes <= end; i += kLanes) {
      for (Index lane = 0; lane < kLanes; ++lane) lanes[lane] += term(i + lane);
    }
    double sum = 0;
    for (; i < end; ++i) sum += term(i);
    for (const double lane : lanes) sum += lane;
    *partial = sum;
  };
  double total = 0;
  if (fits_one_block(count, 4)) {
    sum_block(0, count, &total);
  } else {
    reduce_row_blocks(count, 4, {&total, 1}, sum_block, [](double* sum, const double* later) { *sum += *later; });
  }
  return total;
}

double variance_of(const double* x, Index count) {
  if (count == 0) return kNaN;
  const double origin = x[0];
  const double mean = sum_of(count, [=](Index i) { return x[i] - origin; }) / static_cast<double>(count);
  const double squares = sum_of(count, [=](Index i) {
    const double deviation = x[i] - origin - mean;
    return deviation * deviation;
  });
  return sample_variance(squares, static_cast<double>(count));
}

// Sets sums[col] to the sum of term(cell, col) down each column.
template <class Term>
void sum_columns(const Matrix& x, double* sums, Term term) {
  constexpr Index kLeastRowCells = 32;  // keeps the runs that are added one by one short
  const Index cols = x.cols();
  const double* cells = x.data();
  const auto sum_block = [&](Index begin, Index end, double* partial) {
    std::fill_n(partial, cols, 0);
    for (Index row = begin; row < end; ++row) {
      for (Index col = 0; col < cols; ++col) partial[col] += term(cells[(row * cols) + col], col);
    }
  };
  const Fold columns{cols};
  reduce_matrix_rows(x.rows(), cols, std::max(cols, kLeastRowCells), {&columns, 1}, sums, sum_block);
}

template <bool kRoot>
double finish(double variance) {
  return kRoot ? std::sqrt(variance) : variance;
}

template <bool kRoot>
Value of_cells(const Arguments& arguments) {
  const Matrix& x = matrix_argument(arguments, 0);
  return Value(finish<kRoot>(variance_of(x.data(), x.size())));
}

template <bool kRoot>
Value of_rows(const Arguments& arguments) {
  const auto of_row = [](const double* row, Index cols) { return finish<kRoot>(variance_of(row, cols)); };
  return per_row(matrix_argument(arguments, 0), of_row, /*passes=*/2);
}

template <bool kRoot>
Value of_columns(const Arguments& arguments) {
  const Matrix& given = matrix_argument(arguments, 0);
  Matrix result = Matrix::filled(1, given.cols(), kNaN);
  if (given.size() == 0) return result;
  const auto count = static_cast<double>(given.rows());
  const Value top = split::gathered_top(arguments[0], 1, arguments.op().name);
  const double* origins = top.matrix().data();
  const Matrix& x = given.is_split() ? given.share().local : given;
  std::optional<split::OwnRows> own;
  if (given.is_split()) own.emplace(given.share().ranks, given.rows());
  const Scratch<double> means(x.cols());
  sum_columns(x, means.data(), [=](double cell, Index col) { return cell - origins[col]; });
  for (double& mean : means) mean /= count;
  const std::span out(result.mutable_data(), x.cols());
  sum_columns(x, out.data(), [origins, mean = means.data()](double cell, Index col) {
    const double deviation = cell - origins[col] - mean[col];
    return deviation * deviation;
  });
  for (double& cell : out) cell = finish<kRoot>(sample_variance(cell, count));
  return result;
}

// Weights count repeats.
Value covariance(const Arguments& arguments) {
  const Index rows = column_argument(arguments, 0).rows();
  const double* x = arguments[0].matrix().data();
  const double* y = vector_argument(arguments, 1, rows).data();
  const double* weights = is_given(arguments, 2) ? vector_argument(arguments, 2, rows).data() : nullptr;
  if (rows == 0) return Value(kNaN);
  const auto weight = [=](Index i) { return weights == nullptr ? 1 : weights[i]; };
  const double count = sum_of(rows, weight);
  const double x_mean = sum_of(rows, [=](Index i) { return weight(i) * (x[i] - x[0]); }) / count;
  const double y_mean = sum_of(rows, [=](Index i) { return weight(i) * (y[i] - y[0]); }) / count;
  const double products =
      sum_of(rows, [=](Index i) { return weight(i) * (x[i] - x[0] - x_mean) * (y[i] - y[0] - y_mean); });
  return Value(sample_variance(products, count));
}

}  // namespace

Table spread_operators() {
  return {
      {"var", {{"x"}}, Form::scalar, of_cells<false>},
      {"sd", {{"x"}}, Form::scalar, of_cells<true>},
      row_by_row({"rowVars", {{"x"}}, Form::column, of_rows<false>}),
      row_by_row({"rowSds", {{"x"}}, Form::column, of_rows<true>}),
      ungathered({"colVars", {{"x"}}, Form::matrix, of_columns<false>}),
      ungathered({"colSds", {{"x"}}, Form::matrix, of_columns<true>}),
      {"cov", {{"x"}, {"y"}, {"weights", omitted()}}, Form::scalar, covariance},
  };
}

}  // namespace fanfold::ops
