// The distinct values of a matrix, of each row or of each column. NaN is one value, and so are the two zeros.
#include <algorithm>

#include "matrix/blocks.h"
#include "matrix/copy.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"
#include "matrix/sorting.h"

namespace fanfold::ops {
namespace {

enum class Direction : std::uint8_t { all, rows, columns };

Direction direction_argument(const Arguments& arguments, std::size_t i) {
  return static_cast<Direction>(choice_argument(arguments, i, {"rc", "r", "c"}));
}

struct Distinct {
  Matrix values;  // a row for each line: its distinct values in rising order, and then zeros
  Matrix counts;  // a column
};

Distinct find_distinct(const Arguments& arguments, Direction direction) {
  Matrix lines = take_matrix(arguments, 0);
  if (direction == Direction::columns) lines = transposed(std::move(lines));
  if (direction == Direction::all) lines.reshape(1, lines.size());
  Matrix counts = Matrix::uninitialized(lines.rows(), 1);
  double* out = counts.mutable_data();
  double* cells = lines.mutable_data();
  const Index length = lines.cols();
  for_row_blocks(lines.rows(), 16 * length, [&](Index begin, Index end) {
    for (Index line = begin; line < end; ++line) {
      double* first = cells + (line * length);
      sort_in_parallel(first, first + length, [](double a, double b) { return sort_key(a) < sort_key(b); });
      double* last = std::unique(first, first + length, [](double a, double b) { return sort_key(a) == sort_key(b); });
      std::fill(last, first + length, 0);
      out[line] = static_cast<double>(last - first);
    }
  });
  return {std::move(lines), std::move(counts)};
}

Value unique(const Arguments& arguments) {
  const Direction direction = direction_argument(arguments, 1);
  const auto [values, counts] = find_distinct(arguments, direction);
  const Index width = counts.size() == 0 ? 0 : static_cast<Index>(std::ranges::max(counts.cells()));
  Matrix result = Matrix::uninitialized(values.rows(), width);
  copy_block(values.data(), values.cols(), result.mutable_data(), width, values.rows(), width);
  return direction == Direction::rows ? result : transposed(std::move(result));
}

Value count_along(const Arguments& arguments, Direction direction) {
  Matrix counts = find_distinct(arguments, direction).counts;
  if (direction == Direction::all) return integer(static_cast<Index>(counts.at(0, 0)));
  return direction == Direction::rows ? counts : transposed(std::move(counts));
}

template <Direction kDirection>
Value count(const Arguments& arguments) {
  return count_along(arguments, kDirection);
}

Value count_as_asked(const Arguments& arguments) { return count_along(arguments, direction_argument(arguments, 1)); }

}  // namespace

Table distinct_operators() {
  return {
      {"unique", {{"data"}, {"dir", Value("rc")}}, Form::matrix, unique},
      {"countDistinct", {{"data"}}, Form::scalar, count<Direction::all>},
      {"countDistinct", {{"data"}, {"dir"}}, Form::any, count_as_asked},
      {"rowCountDistinct", {{"data"}}, Form::column, count<Direction::rows>},
      {"colCountDistinct", {{"data"}}, Form::matrix, count<Direction::columns>},
  };
}

}  // namespace fanfold::ops
