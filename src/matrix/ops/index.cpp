// Reading and replacing parts of matrices and lists.
#include <algorithm>

#include "base/error.h"
#include "base/suggest.h"
#include "matrix/convert.h"
#include "matrix/copy.h"
#include "matrix/number_text.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"
#include "matrix/sparse/parts.h"
#include "matrix/split/operators.h"

namespace fanfold::ops {
namespace {

using sparse::Range;

Index position_of_name(const List& list, const std::string& name) {
  const auto found = std::ranges::find(list.names, name);
  if (found != list.names.end()) return found - list.names.begin() + 1;
  const auto near = nearest_name(name, list.names);
  if (!near) fail<JobError>("the list has no entry {}: its entries have no names", in_quotes(name));
  fail<JobError>("the list has no entry {}; the nearest name is {}", in_quotes(name), in_quotes(*near));
}

Index position(const Value& index, const Value& target) {
  if (index.is(Kind::integer)) return index.integer();
  if (index.is(Kind::string) && target.is(Kind::list)) return position_of_name(target.list(), index.string());
  return to_integer(index, "an index");
}

Range range_of(const Value& first, const Value& last, Index size, std::string_view unit, const Value& target) {
  if (first.is(Kind::none)) return {0, size};
  const Index low = position(first, target);
  const Index high = last.is(Kind::none) ? low : position(last, target);
  if (low > high) fail<JobError>("the {} range {}:{} runs backwards", unit, low, high);
  if (low < 1 || high > size) {
    fail<JobError>("{} {} is outside {}", unit, low == high ? std::to_string(low) : text("range {}:{}", low, high),
                   describe(target));
  }
  return {low - 1, high - low + 1};
}

// The part of the target, argument 0, that the four arguments from `first` on select.
struct Selection {
  Range rows;
  Range cols;

  Selection(const Arguments& arguments, std::size_t first) {
    const Value& target = arguments[0];
    if (target.is(Kind::matrix)) {
      rows = range_of(arguments[first], arguments[first + 1], target.matrix().rows(), "row", target);
      cols = range_of(arguments[first + 2], arguments[first + 3], target.matrix().cols(), "column", target);
    } else if (target.is(Kind::list)) {
      rows = range_of(arguments[first], arguments[first + 1], std::ssize(target.list().entries), "entry", target);
      cols = range_of(arguments[first + 2], arguments[first + 3], 1, "column", target);
    } else {
      fail<JobError>("only a matrix or a list can be indexed, not {}", describe(target));
    }
  }
};

template <class Item>
std::vector<Item> slice(const std::vector<Item>& items, Range range) {
  if (items.empty()) return {};
  return {items.begin() + range.begin, items.begin() + range.begin + range.count};
}

Matrix cells_of(const Matrix& x, Range rows, Range cols) {
  if (x.is_sparse()) return sparse::part_of(x, rows, cols);
  Matrix result = Matrix::uninitialized(rows.count, cols.count);
  const double* const first = x.data() + (rows.begin * x.cols()) + cols.begin;
  if (result.size() == 1) {
    *result.mutable_data() = *first;
  } else {
    copy_block(first, x.cols(), result.mutable_data(), cols.count, rows.count, cols.count);
  }
  return result;
}

// Where a rank's share of the selected rows lies among its own.
Range own_part(const Matrix& x, Range rows) {
  const RowRange own = x.share().ranks.own_rows(x.rows());
  const RowRange part = RowRange{rows.begin, rows.end()}.within(own);
  return {part.begin - own.begin, part.count()};
}

Matrix part_of_split(const Matrix& x, Range rows, Range cols) {
  split::Ranks& ranks = x.share().ranks;
  std::vector<RowRange> held = ranks.rows_of_each(x.rows());
  for (RowRange& range : held)
    range = RowRange{range.begin - rows.begin, range.end - rows.begin}.within({0, rows.count});
  const Matrix part = [&] {
    const split::OwnRows own(ranks, rows.count);
    return cells_of(x.share().local, own_part(x, rows), cols);
  }();
  return split::from_held_rows(ranks, part, held);
}

Value index(const Arguments& arguments) {
  const Selection part(arguments, 1);
  if (arguments[0].is(Kind::list)) {
    const List& list = arguments[0].list();
    return Value(List{slice(list.entries, part.rows), slice(list.names, part.rows)});
  }
  const Matrix& x = arguments[0].matrix();
  if (part.rows.count == x.rows() && part.cols.count == x.cols()) return x;
  return x.is_split() ? part_of_split(x, part.rows, part.cols) : cells_of(x, part.rows, part.cols);
}

// A list of the range's length replaces it entry by entry. Any other value can replace only one entry.
Value assign_entries(const Arguments& arguments, const Value& value, Range range) {
  const bool spreads = value.is(Kind::list) && std::ssize(value.list().entries) == range.count;
  if (!spreads && range.count != 1) fail<JobError>("cannot assign {} to {} entries", describe(value), range.count);
  Value target = arguments.take(0);
  std::ranges::copy(spreads ? std::span(value.list().entries) : std::span(&value, 1),
                    target.mutable_list().entries.begin() + range.begin);
  return target;
}

void assign_cells(Matrix& x, Range rows, Range cols, const Value& value) {
  if (x.is_sparse() && sparse::assign_or_expand(x, rows, cols, value)) return;
  double* out = x.mutable_data() + (rows.begin * x.cols()) + cols.begin;
  if (value.is(Kind::matrix)) {
    copy_cells(value.matrix(), out, x.cols());
  } else {
    for (Index row = 0; row < rows.count; ++row) std::fill_n(out + (row * x.cols()), cols.count, value.number());
  }
}

Matrix assign_to_split(Matrix x, Range rows, Range cols, Value value) {
  split::Ranks& ranks = x.share().ranks;
  const Index all_rows = x.rows();
  const Range own_rows = own_part(x, rows);
  if (value.is(Kind::matrix)) value = split::rows_for(ranks, value.matrix(), rows.begin, all_rows);
  Matrix local = split::local_rows(ranks, Matrix(std::move(x)));  // gives x up, so no cell is copied
  return split::made_by_rows(&ranks, all_rows, [&](RowRange /*own*/) {
    assign_cells(local, own_rows, cols, value);
    return std::move(local);
  });
}

Value assign_index(const Arguments& arguments) {
  const Selection part(arguments, 2);
  // A copy, because the value may be the very variable that is about to be taken.
  Value value = any_argument(arguments, 1);
  if (arguments[0].is(Kind::list)) return assign_entries(arguments, value, part.rows);
  const Index rows = part.rows.count;
  const Index cols = part.cols.count;
  const bool fits = value.is(Kind::matrix) && value.matrix().rows() == rows && value.matrix().cols() == cols;
  if (!fits && !value.is_number()) fail<JobError>("cannot assign {} to a {}x{} range", describe(value), rows, cols);

  Value target = arguments.take(0);
  if (rows == 0 || cols == 0) return target;
  Matrix& x = target.matrix();
  if (x.is_split()) return assign_to_split(std::move(x), part.rows, part.cols, std::move(value));
  if (fits && value.matrix().is_split()) value = split::gathered(value, arguments.op().name);
  assign_cells(x, part.rows, part.cols, value);
  return target;
}

std::vector<Parameter> with_bounds(std::vector<Parameter> parameters) {
  for (const char* name : {"first_row", "last_row", "first_column", "last_column"}) {
    parameters.push_back({name, omitted()});
  }
  return parameters;
}

}  // namespace

Table index_operators() {
  return {
      ungathered({.name = "index",
                  .parameters = with_bounds({{"target"}}),
                  .form = Form::index,
                  .run = index,
                  .callable = false}),
      ungathered({.name = "assign_index",
                  .parameters = with_bounds({{"target"}, {"value"}}),
                  .form = Form::like_first,
                  .run = assign_index,
                  .callable = false}),
  };
}

}  // namespace fanfold::ops
