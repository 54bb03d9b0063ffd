// Sums, means and extremes of a matrix, its rows or its columns, and their running and positional relatives.
#include <algorithm>

#include "matrix/blocks.h"
#include "matrix/compensated_sum.h"
#include "matrix/fold.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/per_row.h"
#include "matrix/ops/topics.h"
#include "matrix/scratch.h"
#include "matrix/sparse/aggregates.h"
#include "matrix/sparse/csr.h"
#include "matrix/split/own_rows.h"
#include "matrix/striped_sum.h"

namespace fanfold::ops {
namespace {

using folding::finish, folding::fold, folding::step;

template <Reduction reduction>
double reduce_cells(const Matrix& x) {
  const Matrix& held = x.is_sparse() ? x.csr().values : x;
  const auto fold_cells = [&](Index first, Index count, double* result) {
    reduce_row_blocks(
        count, 1, {result, 1},
        [&](Index begin, Index end, double* partial) {
          *partial = fold<reduction>(held.data() + first + begin, end - begin);
        },
        [](double* earlier, const double* later) { *earlier = step<reduction>(*earlier, *later); });
  };
  const Index rows = split::all_rows(x.rows());
  double result = 0;
  if (Stripes::apply_to(rows, x.cols())) {
    const auto start = [&](Index row) { return x.is_sparse() ? x.csr().starts()[row] : row * x.cols(); };
    const Fold one{1, reduction_step(reduction)};
    StripedSum{x.rows(), {&one, 1}, static_cast<double>(held.size())}.run(
        &result, [&](RowRange stripe, bool /*is_first*/, double* partial) {
          fold_cells(start(stripe.begin), start(stripe.end) - start(stripe.begin), partial);
        });
  } else {
    fold_cells(0, held.size(), &result);
  }
  if (x.is_sparse() && split::total(x.size() - held.size()) > 0) result = step<reduction>(result, 0);
  return finish<reduction>(result, rows * x.cols());
}

template <Reduction reduction>
Value reduce_all(const Arguments& arguments) {
  if (arguments[0].is_number()) return Value(arguments[0].number());
  return Value(reduce_cells<reduction>(matrix_argument(arguments, 0)));
}

template <Reduction reduction>
Value reduce_rows(const Arguments& arguments) {
  const Matrix& x = matrix_argument(arguments, 0);
  if (x.is_sparse()) return sparse::reduce_rows(x, reduction);
  return per_row(x, [](const double* row, Index cols) { return finish<reduction>(fold<reduction>(row, cols), cols); });
}

template <Reduction reduction>
Value reduce_columns(const Arguments& arguments) {
  const Matrix& x = matrix_argument(arguments, 0);
  const Index cols = x.cols();
  if (cols == 0) return Matrix::uninitialized(1, 0);
  if (x.is_sparse()) return sparse::reduce_columns(x, reduction);
  if (cols == 1) return Matrix::filled(1, 1, reduce_cells<reduction>(x));
  Matrix result = Matrix::uninitialized(1, cols);
  const std::span out(result.mutable_data(), cols);
  const auto fold_row = [cols](double* so_far, const double* row) {
    for (Index col = 0; col < cols; ++col) so_far[col] = step<reduction>(so_far[col], row[col]);
  };
  const auto fold_block = [&](Index begin, Index end, double* partial) {
    std::fill_n(partial, cols, reduction_identity(reduction));
    for (Index row = begin; row < end; ++row) fold_row(partial, x.data() + (row * cols));
  };
  // Counting narrow rows as wider keeps the runs that are added one by one short.
  constexpr Index kLeastRowCells = 32;
  const Fold columns{cols, reduction_step(reduction)};
  reduce_matrix_rows(x.rows(), cols, std::max(cols, kLeastRowCells), {&columns, 1}, out.data(), fold_block);
  for (double& cell : out) cell = finish<reduction>(cell, split::all_rows(x.rows()));
  return result;
}

// Ties go to the last column, and NaN is skipped.
template <Reduction extreme>
Value row_index(const Arguments& arguments) {
  const Matrix& x = matrix_argument(arguments, 0);
  if (x.cols() == 0) wrong_argument(arguments, 0, "at least one column");
  if (x.is_sparse()) return sparse::row_index(x, extreme);
  return per_row(x, [](const double* row, Index cols) {
    double best = reduction_identity(extreme);
    Index position = 0;
    for (Index col = 0; col < cols; ++col) {
      if (extreme == Reduction::max ? row[col] >= best : row[col] <= best) {
        best = row[col];
        position = col;
      }
    }
    return static_cast<double>(position + 1);
  });
}

Value cumulative_sum(const Arguments& arguments) {
  Matrix x = take_matrix(arguments, 0);
  const Scratch<CompensatedSum> sums(x.cols());
  std::ranges::fill(sums, CompensatedSum{});
  double* cell = x.mutable_data();
  for (const double* end = cell + x.size(); cell != end;) {
    for (CompensatedSum& sum : sums) {
      sum.add(*cell);
      *cell++ = sum.total;
    }
  }
  return x;
}

template <Reduction reduction>
void add_family(Table& table, std::string_view all, std::string_view rows, std::string_view columns) {
  const auto add = [&](std::string_view name, Form form, Value (*run)(const Arguments&)) {
    table.push_back({.name = name,
                     .parameters = {{"x"}},
                     .form = form,
                     .run = run,
                     .reduction = reduction,
                     .zeros = Zeros::kept_if_first});
  };
  add(all, Form::reduce_all, reduce_all<reduction>);
  add(rows, Form::reduce_rows, reduce_rows<reduction>);
  add(columns, Form::reduce_columns, reduce_columns<reduction>);
}

}  // namespace

Table reduce_operators() {
  Table table{
      row_by_row({"rowIndexMin", {{"x"}}, Form::column, row_index<Reduction::min>}),
      row_by_row({"rowIndexMax", {{"x"}}, Form::column, row_index<Reduction::max>}),
      {"cumsum", {{"x"}}, Form::like_first, cumulative_sum},
  };
  add_family<Reduction::sum>(table, "sum", "rowSums", "colSums");
  add_family<Reduction::mean>(table, "mean", "rowMeans", "colMeans");
  add_family<Reduction::min>(table, "min", "rowMins", "colMins");
  add_family<Reduction::max>(table, "max", "rowMaxs", "colMaxs");
  return table;
}

}  // namespace fanfold::ops
