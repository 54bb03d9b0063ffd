// Operators that search a matrix, or pick and reorder its rows and columns.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "matrix/blocks.h"
#include "matrix/convert.h"
#include "matrix/copy.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"
#include "matrix/scratch.h"
#include "matrix/sorting.h"
#include "matrix/sparse/aggregates.h"
#include "matrix/sparse/parts.h"
#include "matrix/sparse/storage.h"
#include "matrix/split/operators.h"

namespace fanfold::ops {
namespace {

bool matches(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// A row holds the pattern if all its entries match, and as many of them are not zero.
bool contains_sparse_row(const Matrix& x, std::span<const double> pattern) {
  const Index non_zeros = std::ssize(pattern) - std::ranges::count(pattern, 0.0);
  const sparse::Csr& csr = x.csr();
  const double* values = csr.values.data();
  for (Index row = 0; row < x.rows(); ++row) {
    const Index end = csr.starts()[row + 1];
    Index entry = csr.starts()[row];
    Index found = 0;
    for (; entry < end && matches(values[entry], pattern[csr.columns()[entry]]); ++entry)
      found += values[entry] != 0 ? 1 : 0;
    if (entry == end && found == non_zeros) return true;
  }
  return false;
}

// The pattern is a number, or a whole row.
Value contains_pattern(const Arguments& arguments, const Matrix& x) {
  if (!arguments[1].is(Kind::matrix)) {
    const double pattern = real_argument(arguments, 1);
    const Matrix& held = x.is_sparse() ? x.csr().values : x;
    if (pattern == 0 && held.size() < x.size()) return Value(true);
    return Value(std::ranges::any_of(held.cells(), [=](double cell) { return matches(cell, pattern); }));
  }
  const Matrix given = split::gathered(vector_argument(arguments, 1, x.cols()), arguments.op().name);
  const auto pattern = given.cells();
  if (x.is_sparse()) return Value(contains_sparse_row(x, pattern));
  for (Index row = 0; row < x.rows(); ++row) {
    if (std::equal(pattern.begin(), pattern.end(), x.data() + (row * x.cols()), matches)) return Value(true);
  }
  return Value(false);
}

Value contains(const Arguments& arguments) {
  const Matrix& x = matrix_argument(arguments, 0);
  if (!x.is_split()) return contains_pattern(arguments, x);
  return Value(x.share().ranks.sum(contains_pattern(arguments, x.share().local).boolean() ? 1 : 0) > 0);
}

template <class SourceRow>
Matrix gather_rows(const Matrix& x, Index count, SourceRow source_row) {
  if (x.is_sparse()) return sparse::chosen_rows(x, count, source_row);
  const Index cols = x.cols();
  Matrix result = Matrix::uninitialized(count, cols);
  double* out = result.mutable_data();
  for_row_blocks(count, cols, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row)
      std::copy_n(x.data() + (source_row(row) * cols), cols, out + (row * cols));
  });
  return result;
}

Value order(const Arguments& arguments) {
  const Matrix& x = matrix_argument(arguments, 0);
  const Matrix by =
      arguments[1].is(Kind::matrix) ? arguments[1].matrix() : Matrix::filled(1, 1, real_argument(arguments, 1));
  const std::int64_t direction = boolean_argument(arguments, 2) ? -1 : 1;
  const bool wants_positions = boolean_argument(arguments, 3);
  if (by.size() == 0) wrong_argument(arguments, 1, "at least one column number");
  const Scratch<Index> columns(by.size());
  for (Index i = 0; i < by.size(); ++i) {
    const Index column = truncate(by.data()[i]);
    if (column < 1 || column > x.cols())
      fail<JobError>("cannot order a {} matrix by column {}", x.shape_text(), column);
    columns[i] = column - 1;
  }

  // The first key travels with the row's number, so most comparisons never visit the matrix.
  struct Item {
    std::int64_t key;
    Index row;
  };
  const auto key = [&](Index row, Index level) { return direction * sort_key(x.at(row, columns[level])); };
  const Scratch<Item> items(x.rows());
  for (Index row = 0; row < x.rows(); ++row) items[row] = {key(row, 0), row};
  sort_in_parallel(items.begin(), items.end(), [&](const Item& a, const Item& b) {
    if (a.key != b.key) return a.key < b.key;
    for (Index level = 1; level < columns.size(); ++level) {
      if (key(a.row, level) != key(b.row, level)) return key(a.row, level) < key(b.row, level);
    }
    return a.row < b.row;
  });

  if (!wants_positions) return gather_rows(x, x.rows(), [&](Index row) { return items[row].row; });
  Matrix positions = Matrix::uninitialized(x.rows(), 1);
  std::ranges::transform(items, positions.mutable_data(),
                         [](const Item& item) { return static_cast<double>(item.row + 1); });
  return positions;
}

// A vector with a 1 for each row, or each column, that holds something other than zero.
Matrix occupied_lines(const Matrix& x, bool by_rows) {
  if (x.is_sparse()) return sparse::occupied_lines(x, by_rows);
  Matrix occupied = Matrix::filled(by_rows ? x.rows() : x.cols(), 1, 0);
  if (x.size() == 0) return occupied;
  double* out = occupied.mutable_data();
  for (Index row = 0; row < x.rows(); ++row) {
    for (Index col = 0; col < x.cols(); ++col) {
      if (x.at(row, col) == 0) continue;
      out[by_rows ? row : col] = 1;
      if (by_rows) break;
    }
  }
  return occupied;
}

// Writes the places of the cells that are not zero, and counts them.
Index list_selected(const Matrix& select, Index* places) {
  const std::span cells = select.cells();
  Index count = 0;
  for (Index line = 0; line < std::ssize(cells); ++line) {
    if (cells[line] != 0) places[count++] = line;
  }
  return count;
}

Matrix remove_split_rows(const Arguments& arguments, bool never_empty) {
  const Matrix& x = arguments[0].matrix();
  split::Ranks& ranks = x.share().ranks;
  const Matrix& local = x.share().local;
  const auto own_selection = [&] {
    if (!is_given(arguments, 2)) return occupied_lines(local, true);
    const Matrix& given = vector_argument(arguments, 2, x.rows());
    if (given.cols() == 1) return split::local_rows(ranks, given);
    return split::local_rows(ranks, transposed(sparse::expanded(given)));
  };
  const Scratch<Index> kept(local.rows());
  const Index own_count = list_selected(own_selection(), kept.data());
  const Index count = ranks.sum(own_count);
  if (count == 0 && never_empty) return Matrix::filled(1, x.cols(), 0);
  if (count == x.rows()) return x;
  const Matrix part = [&] {
    const split::OwnRows own(ranks, count);
    return gather_rows(local, own_count, [&](Index row) { return kept[row]; });
  }();
  return split::from_consecutive_rows(ranks, part);
}

Value remove_empty(const Arguments& arguments) {
  const bool is_split = matrix_argument(arguments, 0).is_split();
  const bool by_rows = choice_argument(arguments, 1, {"rows", "cols"}) == 0;
  const bool never_empty = boolean_argument(arguments, 3);
  if (is_split && by_rows) return remove_split_rows(arguments, never_empty);
  const Matrix x = split::gathered(arguments[0].matrix(), arguments.op().name);
  const Index lines = by_rows ? x.rows() : x.cols();
  const Matrix select =
      is_given(arguments, 2)
          ? sparse::expanded(split::gathered(vector_argument(arguments, 2, lines), arguments.op().name))
          : occupied_lines(x, by_rows);
  const Scratch<Index> kept(lines);
  const Index count = list_selected(select, kept.data());

  if (count == 0 && never_empty) return Matrix::filled(by_rows ? 1 : x.rows(), by_rows ? x.cols() : 1, 0);
  if (count == lines) return x;
  if (by_rows) return gather_rows(x, count, [&](Index row) { return kept[row]; });
  if (x.is_sparse()) return sparse::chosen_columns(x, {kept.data(), static_cast<std::size_t>(count)});
  Matrix result = Matrix::uninitialized(x.rows(), count);
  double* out = result.mutable_data();
  for_row_blocks(x.rows(), count, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      for (Index col = 0; col < count; ++col) out[(row * count) + col] = x.at(row, kept[col]);
    }
  });
  return result;
}

}  // namespace

Table selection_operators() {
  return {
      ungathered({"contains", {{"target"}, {"pattern"}}, Form::scalar, contains}),
      {"order",
       {{"target"}, {"by", integer(1)}, {"decreasing", Value(false)}, {"index.return", Value(false)}},
       Form::matrix,
       order},
      ungathered({"removeEmpty",
                  {{"target"}, {"margin"}, {"select", omitted()}, {"empty.return", Value(true)}},
                  Form::matrix,
                  remove_empty}),
  };
}

}  // namespace fanfold::ops
