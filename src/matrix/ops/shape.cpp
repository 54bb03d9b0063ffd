// Operators that measure matrices or rearrange their cells.
#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/room.h"
#include "matrix/copy.h"
#include "matrix/long_text.h"
#include "matrix/number_text.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"
#include "matrix/sparse/arrange.h"
#include "matrix/sparse/storage.h"
#include "matrix/split/operators.h"
#include "matrix/split/transpose.h"

namespace fanfold::ops {
namespace {

Value column_count(const Arguments& arguments) { return Value(matrix_argument(arguments, 0).cols()); }

Value length(const Arguments& arguments) {
  if (arguments[0].is(Kind::list)) return integer(std::ssize(arguments[0].list().entries));
  if (!arguments[0].is(Kind::matrix)) wrong_argument(arguments, 0, "a matrix or a list");
  return Value(arguments[0].matrix().size());
}

Value row_count(const Arguments& arguments) {
  return arguments[0].is(Kind::list) ? length(arguments) : Value(matrix_argument(arguments, 0).rows());
}

Value transpose(const Arguments& arguments) {
  Matrix x = take_matrix(arguments, 0);
  return x.is_split() ? split::transposed_in_place(x) : transposed(std::move(x));
}

Value diagonal(const Arguments& arguments) {
  const Matrix& x = matrix_argument(arguments, 0);
  const Index n = x.rows();
  if (x.cols() == 1) {
    if (sparse::prefers_sparse(n, n, n)) return sparse::diagonal_matrix(x);
    Matrix square = Matrix::filled(n, n, 0);
    copy_block(x.data(), 1, square.mutable_data(), n + 1, n, 1);
    return square;
  }
  if (x.cols() != n) wrong_argument(arguments, 0, "a column vector or a square matrix");
  Matrix column = Matrix::uninitialized(n, 1);
  double* out = column.mutable_data();
  for (Index i = 0; i < n; ++i) out[i] = x.at(i, i);
  return column;
}

Matrix parse_cells(std::string_view numbers, Index rows, Index cols) {
  Matrix result = Matrix::uninitialized(rows, cols);
  double* cells = result.mutable_data();
  Index count = 0;
  for (std::string_view word; !(word = take_word(numbers)).empty(); ++count) {
    const auto number = parse_real(word);
    if (!number) fail<JobError>("`matrix` cannot read {} as a number", in_quotes(word));
    if (count < result.size()) cells[count] = *number;
  }
  if (count != result.size()) {
    fail<JobError>("a {}x{} matrix needs {} numbers, but the string holds {}", rows, cols, result.size(), count);
  }
  return result;
}

Matrix filled(const Arguments& arguments, Index rows, Index cols, double value) {
  // Most matrices of zeros are about to be written to, so only one that would be a burden starts out sparse.
  constexpr double kMostDenseZeros = 1 << 26;
  const bool is_huge = static_cast<double>(rows) * static_cast<double>(cols) > kMostDenseZeros;
  return split::made_by_rows(split::ranks_for(arguments, rows, cols), rows, [&](RowRange own) {
    return value == 0 && is_huge ? sparse::zeros(own.count(), cols) : Matrix::filled(own.count(), cols, value);
  });
}

Matrix reshaped(Matrix x, Index rows, Index cols) {
  if (x.is_sparse()) return sparse::reshaped(x, rows, cols);
  x.reshape(rows, cols);
  return x;
}

// The cells keep their order, so they move between ranks like the rows of one long column.
Matrix reshaped_on_ranks(Matrix x, Index rows, Index cols) {
  split::Ranks& ranks = x.share().ranks;
  const auto cells_of_each = [&](Index all_rows, Index width) {
    std::vector<RowRange> ranges = ranks.rows_of_each(all_rows);
    for (RowRange& range : ranges) range = {range.begin * width, range.end * width};
    return ranges;
  };
  const std::vector<RowRange> held = cells_of_each(x.rows(), x.cols());
  Matrix cells = split::local_rows(ranks, Matrix(std::move(x)));  // gives x up, so no cell is copied
  cells.reshape(cells.size(), 1);
  cells = split::move_rows(ranks, cells, held, cells_of_each(rows, cols));
  cells.reshape(cells.size() / cols, cols);
  return split::from_local_rows(ranks, rows, std::move(cells));
}

Value make_matrix(const Arguments& arguments) {
  const Index rows = count_argument(arguments, 1);
  const Index cols = count_argument(arguments, 2);
  const bool by_row = boolean_argument(arguments, 3);
  if (arguments[0].is_number()) return filled(arguments, rows, cols, arguments[0].number());
  // As in SystemDS, a string fills row by row whatever `byrow` says.
  if (arguments[0].is(Kind::string)) return parse_cells(arguments[0].string(), rows, cols);
  Matrix x = take_matrix(arguments, 0);
  Index cells = 0;
  if (__builtin_mul_overflow(rows, cols, &cells) || cells != x.size()) {
    fail<JobError>("cannot reshape a {} matrix to {}x{}", x.shape_text(), rows, cols);
  }
  if (cells == 0) return Matrix::uninitialized(rows, cols);
  if (x.is_split() && !x.is_sparse() && by_row && split::ranks_for(arguments, rows, cols) != nullptr)
    return reshaped_on_ranks(std::move(x), rows, cols);
  if (x.is_split()) x = split::gathered(x, arguments.op().name);
  if (by_row) return reshaped(std::move(x), rows, cols);
  return transposed(reshaped(transposed(std::move(x)), cols, rows));
}

// A list stands for its entries.
template <class Visit>
void for_each_part(const Arguments& arguments, Visit visit) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Value& argument = arguments[i];
    for (const Value& part : argument.is(Kind::list) ? std::span(argument.list().entries) : std::span(&argument, 1)) {
      if (!part.is(Kind::matrix)) fail<JobError>("`{}` joins matrices, not {}", arguments.op().name, describe(part));
      visit(part.matrix());
    }
  }
}

// Each rank joins its own rows of the result, which for rbind it must first be sent.
Value join_on_ranks(const Arguments& arguments, Index rows, bool side_by_side) {
  split::Ranks& ranks = *arguments.context().ranks;
  std::vector<Value> parts;
  Index first = 0;
  for_each_part(arguments, [&](const Matrix& given) {
    Value part = given;
    split::settle(part);
    parts.emplace_back(split::rows_for(ranks, part.matrix(), first, rows));
    if (!side_by_side) first += given.rows();
  });
  return split::from_local_rows(ranks, rows, split::run_on_own_rows(arguments, rows, std::move(parts)).matrix());
}

template <Form form>
Value join(const Arguments& arguments) {
  constexpr bool kSideBySide = form == Form::join_columns;
  const auto across = [](const Matrix& part) { return kSideBySide ? part.rows() : part.cols(); };
  const auto along = [](const Matrix& part) { return kSideBySide ? part.cols() : part.rows(); };
  const Matrix* first = nullptr;
  Index total = 0;
  bool any_sparse = false;
  bool any_split = false;
  for_each_part(arguments, [&](const Matrix& part) {
    if (first == nullptr) first = &part;
    if (across(part) != across(*first)) {
      fail<JobError>("`{}` needs equal {} counts, but got a {} matrix and a {} matrix", arguments.op().name,
                     kSideBySide ? "row" : "column", first->shape_text(), part.shape_text());
    }
    total += along(part);
    any_sparse |= part.is_sparse();
    any_split |= part.is_split();
  });
  if (first == nullptr) return Matrix::uninitialized(0, 0);
  const Index rows = kSideBySide ? first->rows() : total;
  const Index cols = kSideBySide ? total : first->cols();
  if (any_split) return join_on_ranks(arguments, rows, kSideBySide);
  if (any_sparse) {
    std::vector<Matrix> parts;
    Index entries = 0;
    for_each_part(arguments, [&](const Matrix& part) {
      if (part.size() > 0) parts.push_back(part);
      entries += sparse::entries_in(part);
    });
    if (sparse::prefers_sparse(rows, cols, entries)) return sparse::joined(parts, kSideBySide, rows, cols);
  }

  Matrix result = Matrix::uninitialized(rows, cols);
  double* out = result.mutable_data();
  for_each_part(arguments, [&](const Matrix& part) {
    if (part.size() == 0) return;
    copy_cells(part, out, cols);
    out += kSideBySide ? part.cols() : part.size();
  });
  return result;
}

// A list of one is what indexing gives, so it is its entry that gets appended.
Value append_to_list(const Arguments& arguments) {
  Value item = any_argument(arguments, 1);
  std::string name;
  if (item.is(Kind::list) && item.list().entries.size() == 1) {
    if (!item.list().names.empty()) name = item.list().names[0];
    item = Value(item.list().entries[0]);
  }
  Value target = arguments.take(0);
  List& list = target.mutable_list();
  if (!list.names.empty()) {
    if (name.empty()) fail<JobError>("an entry of a named list needs a name: append list(name = value)");
    list.names.push_back(std::move(name));
  }
  if (list.entries.size() == list.entries.capacity())
    require_room(2 * ((list.entries.size() * sizeof(Value)) + (list.names.size() * sizeof(std::string))));
  list.entries.push_back(std::move(item));
  return target;
}

Value append(const Arguments& arguments) {
  if (arguments[0].is(Kind::list)) {
    if (arguments.size() != 2) fail<JobError>("`append` adds one value to a list at a time");
    return append_to_list(arguments);
  }
  if (!arguments[0].is(Kind::string)) return join<Form::join_columns>(arguments);
  std::string lines = arguments[0].string();
  for (std::size_t i = 1; i < arguments.size(); ++i) append_text(lines, '\n' + string_argument(arguments, i));
  return Value(std::move(lines));
}

}  // namespace

Table shape_operators() {
  return {
      ungathered({"nrow", {{"x"}}, Form::row_count, row_count}),
      ungathered({"ncol", {{"x"}}, Form::column_count, column_count}),
      ungathered({"length", {{"x"}}, Form::scalar, length}),
      ungathered({.name = "t",
                  .parameters = {{"x"}},
                  .form = Form::transpose,
                  .run = transpose,
                  .zeros = Zeros::kept_if_first}),
      {.name = "diag", .parameters = {{"x"}}, .form = Form::diag, .run = diagonal, .zeros = Zeros::kept_if_first},
      ungathered({"matrix", {{"data"}, {"rows"}, {"cols"}, {"byrow", Value(true)}}, Form::sized, make_matrix}),
      ungathered({.name = "cbind",
                  .parameters = {{"x"}},
                  .form = Form::join_columns,
                  .run = join<Form::join_columns>,
                  .variadic = true}),
      ungathered({.name = "rbind",
                  .parameters = {{"x"}},
                  .form = Form::join_rows,
                  .run = join<Form::join_rows>,
                  .variadic = true}),
      ungathered({.name = "append", .parameters = {{"x"}, {"y"}}, .form = Form::any, .run = append, .variadic = true}),
  };
}

}  // namespace fanfold::ops
