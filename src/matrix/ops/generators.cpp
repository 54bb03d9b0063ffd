// Sequences and random matrices.
#include <cmath>

#include "base/error.h"
#include "matrix/blocks.h"
#include "matrix/convert.h"
#include "matrix/number_text.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"
#include "matrix/random.h"
#include "matrix/sparse/builder.h"
#include "matrix/sparse/storage.h"
#include "matrix/split/operators.h"

namespace fanfold::ops {
namespace {

template <class Cell>
Matrix generate(const Arguments& arguments, Index rows, Index cols, Index cost, Cell cell) {
  return split::made_by_rows(split::ranks_for(arguments, rows, cols), rows, [&](RowRange own) {
    Matrix result = Matrix::uninitialized(own.count(), cols);
    double* out = result.mutable_data();
    for_row_blocks(result.size(), cost, [&, first = own.begin * cols](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) out[i] = cell(first + i);
    });
    return result;
  });
}

Value sequence(const Arguments& arguments) {
  const double from = real_argument(arguments, 0);
  const double to = real_argument(arguments, 1);
  double step = is_given(arguments, 2) ? real_argument(arguments, 2) : 1;
  if (step == 1 && from > to) step = -1;
  if (!std::isfinite(from) || !std::isfinite(to) || !std::isfinite(step) || (from < to && step <= 0) ||
      (from > to && step >= 0)) {
    fail<JobError>("`seq` cannot go from {} to {} in steps of {}", real_text(from), real_text(to), real_text(step));
  }
  // For a fractional step, the order in which SystemDS rounds decides whether the end is reached.
  const double steps = step == std::trunc(step) ? (to - from) / step : (to / step) - (from / step);
  const double count = from == to ? 1 : std::floor(steps) + 1;
  if (std::isnan(count)) fail<JobError>("`seq` cannot take steps as small as {}", real_text(step));
  return generate(arguments, truncate(count), 1, 1, [=](Index i) { return from + (static_cast<double>(i) * step); });
}

// `draw` gives a cell's value from what is left of its stream.
template <class Draw>
Matrix sparse_random(RowRange own, Index rows, Index cols, double density, std::uint64_t key, Draw draw) {
  // Up to this size every cell has its own trial, so that a seed gives the same cells as it does in a dense matrix.
  constexpr Index kMostTrials = Index{1} << 28;
  const bool tries_all = rows * cols <= kMostTrials;
  const double entries_per_row = density * static_cast<double>(cols);
  sparse::check_room(own.count(), 2 * entries_per_row * static_cast<double>(own.count()));
  const auto try_all = [=](Index row, sparse::RowWriter& writer) {
    for (Index col = 0; col < cols; ++col) {
      RandomStream stream(key, (row * cols) + col);
      if (stream.uniform() < density) writer.add(col, draw(stream));
    }
  };
  // The gaps between successes are geometric.
  const auto leap = [=, log_miss = std::log1p(-density)](Index row, sparse::RowWriter& writer) {
    RandomStream stream(key, row);
    for (Index col = 0;; ++col) {
      const double gap = std::log(1 - stream.uniform()) / log_miss;
      if (!(gap < static_cast<double>(cols - col))) return;
      col += static_cast<Index>(gap);
      writer.add(col, draw(stream));
    }
  };
  const Index row_cost = tries_all ? cols : 8 * (1 + static_cast<Index>(entries_per_row));
  return sparse::stored(
      own.count(), cols,
      sparse::write_rows(own.count(), row_cost, [&](Index begin, Index end, sparse::RowWriter& writer) {
        for (Index row = own.begin + begin; row < own.begin + end; ++row) {
          if (density > 0) tries_all ? try_all(row, writer) : leap(row, writer);
          writer.end_row();
        }
      }));
}

Value random_matrix(const Arguments& arguments) {
  constexpr Index kCost = 8;
  enum class Distribution : std::uint8_t { uniform, normal, poisson };
  const Index rows = count_argument(arguments, 0);
  const Index cols = count_argument(arguments, 1);
  const double low = real_argument(arguments, 2);
  const double high = real_argument(arguments, 3);
  const double density = real_argument(arguments, 4);
  const auto distribution = static_cast<Distribution>(choice_argument(arguments, 5, {"uniform", "normal", "poisson"}));
  const std::int64_t seed = integer_argument(arguments, 6);
  const double mean = real_argument(arguments, 7);
  if (!(density >= 0 && density <= 1)) {
    fail<JobError>("`rand` needs a `sparsity` from 0 to 1, not {}", real_text(density));
  }
  if (distribution == Distribution::poisson && !(mean > 0 && std::isfinite(mean))) {
    fail<JobError>("`rand` needs a finite `lambda` above 0, not {}", real_text(mean));
  }

  const std::uint64_t key = key_of_draw(seed, arguments.context());
  const auto draw = [=](RandomStream& stream) {
    if (distribution == Distribution::normal) return stream.normal();
    if (distribution == Distribution::poisson) return stream.poisson(mean);
    return low == high ? low : low + ((high - low) * stream.uniform());
  };
  if (sparse::prefers_sparse(rows, cols, truncate(density * static_cast<double>(rows) * static_cast<double>(cols)))) {
    return split::made_by_rows(split::ranks_for(arguments, rows, cols), rows,
                               [&](RowRange own) { return sparse_random(own, rows, cols, density, key, draw); });
  }
  return generate(arguments, rows, cols, kCost, [=](Index cell) {
    RandomStream stream(key, cell);
    return density < 1 && stream.uniform() >= density ? 0.0 : draw(stream);
  });
}

}  // namespace

Table generator_operators() {
  return {
      ungathered({"seq", {{"from"}, {"to"}, {"by", omitted()}}, Form::column, sequence}),
      ungathered({.name = "rand",
                  .parameters = {{"rows", integer(1)},
                                 {"cols", integer(1)},
                                 {"min", Value(0.0)},
                                 {"max", Value(1.0)},
                                 {"sparsity", Value(1.0)},
                                 {"pdf", Value("uniform")},
                                 {"seed", integer(-1)},
                                 {"lambda", Value(1.0)}},
                  .form = Form::sized,
                  .run = random_matrix,
                  .effect = Effect::random,
                  .cost = 8}),
  };
}

}  // namespace fanfold::ops
