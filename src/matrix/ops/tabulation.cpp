// Operators that add cells up by the numbers in other cells: `table` and `aggregate`.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "matrix/compensated_sum.h"
#include "matrix/convert.h"
#include "matrix/number_text.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"
#include "matrix/scratch.h"
#include "matrix/sparse/storage.h"

namespace fanfold::ops {
namespace {

// A matrix's cells, or one number that stands for all of them.
struct Cells {
  const double* cells = nullptr;
  double number = 1;

  double operator[](Index i) const { return cells == nullptr ? number : cells[i]; }
};

Cells cells_like(const Arguments& arguments, std::size_t i, const Matrix& model) {
  if (arguments[i].is_number()) return {.number = arguments[i].number()};
  const Matrix& x = matrix_argument(arguments, i);
  const bool are_vectors = std::min(x.rows(), x.cols()) == 1 && std::min(model.rows(), model.cols()) == 1;
  if (are_vectors ? x.size() != model.size() : x.rows() != model.rows() || x.cols() != model.cols()) {
    wrong_argument(arguments, i, text("a number or a {} matrix", model.shape_text()));
  }
  return {.cells = x.data()};
}

[[gnu::noinline]] Index truncated_position(const Arguments& arguments, double value, Index cell) {
  const Index position = truncate(value);
  if (position < 1) {
    fail<JobError>("`{}` counts from 1, but cell {} holds {}", arguments.op().name, cell + 1, real_text(value));
  }
  return position;
}

Index checked_position(const Arguments& arguments, double value, Index cell) {
  const bool is_plain = value >= 1 && value < 0x1p52 && static_cast<double>(static_cast<Index>(value)) == value;
  return is_plain ? static_cast<Index>(value) : truncated_position(arguments, value, cell);
}

// table(a, b [, weights] [, rows, cols] [, hint]): how many arguments there are tells which they are.
Value table(const Arguments& arguments) {
  const Matrix& model = matrix_argument(arguments, arguments[0].is_number() && arguments[1].is(Kind::matrix) ? 1 : 0);
  const Cells a = cells_like(arguments, 0, model);
  const Cells b = cells_like(arguments, 1, model);
  const bool has_size = is_given(arguments, 3);
  const bool has_weights = is_given(arguments, 2) && (!has_size || is_given(arguments, 4));
  const Cells weights = has_weights ? cells_like(arguments, 2, model) : Cells{};
  const auto for_each_entry = [&](auto visit) {
    for (Index i = 0; i < model.size(); ++i) {
      if (std::isnan(a[i]) || std::isnan(b[i]) || std::isnan(weights[i])) continue;
      visit(checked_position(arguments, a[i], i), checked_position(arguments, b[i], i), weights[i]);
    }
  };

  // A size of -1 is as if it had been left out.
  const std::size_t size_at = is_given(arguments, 4) ? 3 : 2;
  const Index given_rows = has_size ? integer_argument(arguments, size_at) : -1;
  const Index given_cols = has_size ? integer_argument(arguments, size_at + 1) : -1;
  Index rows = 0;
  Index cols = 0;
  if (given_rows == -1 || given_cols == -1) {
    for_each_entry([&](Index row, Index col, double /*weight*/) {
      rows = std::max(rows, row);
      cols = std::max(cols, col);
    });
  }
  if (given_rows != -1) rows = given_rows;
  if (given_cols != -1) cols = given_cols;

  if (sparse::prefers_sparse(rows, cols, model.size())) {
    const Scratch<sparse::Triple> triples(model.size());
    std::size_t count = 0;
    for_each_entry([&](Index row, Index col, double weight) {
      if (row <= rows && col <= cols && weight != 0) triples[count++] = {row - 1, col - 1, weight};
    });
    return sparse::summed_triples(rows, cols, {triples.data(), count});
  }
  Matrix result = Matrix::filled(rows, cols, 0);
  double* out = result.mutable_data();
  for_each_entry([&](Index row, Index col, double weight) {
    if (row <= rows && col <= cols) out[((row - 1) * cols) + col - 1] += weight;
  });
  return result;
}

enum class Statistic : std::uint8_t { sum, count, mean, variance, central_moment, min, max };

// What one group has seen of one column.
struct Tally {
  CompensatedSum weight;
  CompensatedSum sum;
  CompensatedSum deviations;  // from the mean, raised to the moment's order
  double least = HUGE_VAL;
  double most = -HUGE_VAL;

  void add(double value, double value_weight) {
    weight.add(value_weight);
    sum.add(value_weight * value);
    least = primitive::minimum(least, value);
    most = primitive::maximum(most, value);
  }

  void add_deviation(double value, double value_weight, std::int64_t order) {
    double term = value_weight;
    for (std::int64_t i = 0; i < order; ++i) term *= value - (sum.total / weight.total);
    deviations.add(term);
  }

  [[nodiscard]] double result(Statistic statistic) const {
    if (weight.total == 0) return 0;
    switch (statistic) {
      case Statistic::sum: return sum.total;
      case Statistic::count: return weight.total;
      case Statistic::mean: return sum.total / weight.total;
      case Statistic::variance: return weight.total == 1 ? 0 : deviations.total / (weight.total - 1);
      case Statistic::central_moment: return deviations.total / weight.total;
      case Statistic::min: return least;
      case Statistic::max: return most;
    }
    bug("an unknown statistic");
  }
};

// The power that deviations from the mean are raised to, or 0 if they are not needed.
std::int64_t moment_order(const Arguments& arguments, Statistic statistic) {
  if (statistic != Statistic::central_moment) return statistic == Statistic::variance ? 2 : 0;
  if (arguments[5].is(Kind::string))
    return 2 + static_cast<std::int64_t>(choice_argument(arguments, 5, {"2", "3", "4"}));
  const std::int64_t order = integer_argument(arguments, 5);
  if (order < 2 || order > 4) fail<JobError>("`aggregate` needs an `order` of 2, 3 or 4, not {}", order);
  return order;
}

Value aggregate(const Arguments& arguments) {
  const Matrix& x = matrix_argument(arguments, 0);
  const bool is_row_vector = x.rows() == 1 && matrix_argument(arguments, 1).size() != 1;
  const Index rows = is_row_vector ? x.cols() : x.rows();
  const Index cols = is_row_vector ? 1 : x.cols();
  const double* groups = vector_argument(arguments, 1, rows).data();
  const auto statistic = static_cast<Statistic>(
      choice_argument(arguments, 2, {"sum", "count", "mean", "variance", "centralmoment", "min", "max"}));
  const Cells weights{.cells = is_given(arguments, 3) ? vector_argument(arguments, 3, rows).data() : nullptr};
  const std::int64_t order = moment_order(arguments, statistic);
  Index group_count = 0;
  for (Index row = 0; row < rows; ++row)
    group_count = std::max(group_count, checked_position(arguments, groups[row], row));
  if (is_given(arguments, 4)) group_count = count_argument(arguments, 4);

  Matrix result = Matrix::uninitialized(group_count, cols);
  const Scratch<Tally> tallies(result.size());
  std::ranges::fill(tallies, Tally{});
  const auto for_each_cell = [&](auto visit) {
    for (Index row = 0; row < rows; ++row) {
      const Index group = truncate(groups[row]) - 1;
      if (group >= group_count) continue;
      for (Index col = 0; col < cols; ++col)
        visit(tallies[(group * cols) + col], x.data()[(row * cols) + col], weights[row]);
    }
  };
  for_each_cell([](Tally& tally, double value, double weight) { tally.add(value, weight); });
  if (order > 0)
    for_each_cell([=](Tally& tally, double value, double weight) { tally.add_deviation(value, weight, order); });
  std::ranges::transform(tallies, result.mutable_data(), [=](const Tally& tally) { return tally.result(statistic); });
  return result;
}

}  // namespace

Table tabulation_operators() {
  return {
      {"table",
       {{"a"}, {"b"}, {"weights", omitted()}, {"odim1", omitted()}, {"odim2", omitted()}, {"hint", omitted()}},
       Form::matrix,
       table},
      {"aggregate",
       {{"target"}, {"groups"}, {"fn"}, {"weights", omitted()}, {"ngroups", omitted()}, {"order", omitted()}},
       Form::matrix,
       aggregate},
  };
}

}  // namespace fanfold::ops
