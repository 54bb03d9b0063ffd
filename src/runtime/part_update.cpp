#include "runtime/part_update.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "matrix/convert.h"
#include "matrix/copy.h"
#include "matrix/split/operators.h"

namespace fanfold::runtime {
namespace {

// 0, which is outside everything, for an index that names nothing.
Index position(const Value& index, const Value& target) {
  if (index.is(Kind::integer)) return index.integer();
  if (!index.is(Kind::string) || !target.is(Kind::list)) return to_integer(index, "an index");
  const std::vector<std::string>& names = target.list().names;
  const auto found = std::ranges::find(names, index.string());
  return found == names.end() ? 0 : found - names.begin() + 1;
}

bool locate(const Value& first, const Value& last, Index size, const Value& target, Index& begin, Index& count) {
  count = size;
  if (first.is(Kind::none)) return true;
  const Index low = position(first, target);
  const Index high = last.is(Kind::none) ? low : position(last, target);
  if (low < 1 || low > high || high > size) return false;
  begin = low - 1;
  count = high - begin;
  return true;
}

bool has_shape(const Value& value, const PartUpdate& part) {
  return value.is(Kind::matrix) && value.matrix().rows() == part.rows && value.matrix().cols() == part.cols;
}

bool spreads(const PartUpdate& update) {
  return update.value.is(Kind::list) && std::ssize(update.value.list().entries) == update.rows;
}

}  // namespace

PartUpdate checked_update(std::span<Value* const> operands, bool adds, Context& context) {
  const Value& target = *operands[0];
  PartUpdate update{.value = *operands[1], .adds = adds};
  const Operator& add = cell_operator(CellOp::add);
  const auto locate_in = [&](Index rows, Index cols) {
    return locate(*operands[2], *operands[3], rows, target, update.row, update.rows) &&
           locate(*operands[4], *operands[5], cols, target, update.col, update.cols);
  };
  if (target.is(Kind::matrix) && locate_in(target.matrix().rows(), target.matrix().cols())) {
    if (update.value.is_number() || has_shape(update.value, update)) return update;
    // A vector is broadcast. Adding -0 changes no number.
    if (adds)
      update.value = run_operator(add, context, Value(Matrix::filled(update.rows, update.cols, -0.0)), update.value);
    if (has_shape(update.value, update)) return update;
  } else if (target.is(Kind::list) && locate_in(std::ssize(target.list().entries), 1)) {
    if (adds) fail<JobError>("`+=` cannot add to the entries of a list");
    if (spreads(update) || (update.rows == 1 && !update.value.is(Kind::none))) return update;
  }
  run_operator(assign_index_operator(), context, target, update.value, *operands[2], *operands[3], *operands[4],
               *operands[5]);
  fail<JobError>("cannot assign {} to a part of {} in a `parfor`", describe(update.value), describe(target));
}

PartUpdate checked_part(std::span<Value* const> operands, Context& context) {
  const Value& target = *operands[0];
  PartUpdate part;
  if (locate(*operands[1], *operands[2], target.matrix().rows(), target, part.row, part.rows) &&
      locate(*operands[3], *operands[4], target.matrix().cols(), target, part.col, part.cols)) {
    return part;
  }
  const Operator& index = operator_of(Form::index);
  index.run(Arguments(index, operands, 0, context));
  bug("an index outside its matrix was accepted");
}

bool fits(const PartUpdate& update, const Value& target) {
  const auto lies_in = [&](Index rows, Index cols) {
    return std::min({update.row, update.rows, update.col, update.cols}) >= 0 && update.rows <= rows - update.row &&
           update.cols <= cols - update.col;
  };
  if (target.is(Kind::list))
    return lies_in(std::ssize(target.list().entries), 1) && (spreads(update) || update.rows == 1);
  return target.is(Kind::matrix) && lies_in(target.matrix().rows(), target.matrix().cols()) &&
         (update.value.is_number() || has_shape(update.value, update));
}

void update_shared(const Value& target, const PartUpdate& update) {
  const Value& value = update.value;
  if (target.is(Kind::list)) {
    std::ranges::copy(spreads(update) ? std::span(value.list().entries) : std::span(&value, 1),
                      const_cast<List&>(target.list()).entries.begin() + update.row);
    return;
  }
  const Index stride = target.matrix().cols();
  double* const cells = const_cast<double*>(target.matrix().data()) + (update.row * stride) + update.col;
  if (!value.is_number() && !update.adds && value.matrix().size() > 1) return copy_cells(value.matrix(), cells, stride);
  const double* const source = value.is_number() ? nullptr : value.matrix().data();
  for (Index row = 0; row < update.rows; ++row) {
    double* const out = cells + (row * stride);
    for (Index col = 0; col < update.cols; ++col) {
      const double cell = source != nullptr ? source[(row * update.cols) + col] : value.number();
      out[col] = update.adds ? out[col] + cell : cell;
    }
  }
}

void update_own(Value& target, const PartUpdate& update, Context& context) {
  if (target.is(Kind::list)) {
    static_cast<void>(target.mutable_list());
  } else if (!target.matrix().is_sparse()) {
    static_cast<void>(target.matrix().mutable_data());
  } else {
    if (update.rows == 0 || update.cols == 0) return;
    const auto with_bounds = [&](const Operator& op, auto... leading) {
      return run_operator(op, context, std::move(leading)..., Value(update.row + 1), Value(update.row + update.rows),
                          Value(update.col + 1), Value(update.col + update.cols));
    };
    Value value = update.value;
    if (update.adds) {
      value = run_operator(cell_operator(CellOp::add), context, with_bounds(operator_of(Form::index), target), value);
    }
    target = with_bounds(assign_index_operator(), std::move(target), std::move(value));
    return;
  }
  update_shared(target, update);
}

bool try_update_on_ranks(std::span<Value* const> operands, bool adds, Context& context) {
  Value& target = *operands[0];
  if (!target.is(Kind::matrix) || !(split::holds_split(target) || split::holds_split(*operands[1]))) return false;
  Value value = *operands[1];
  if (adds) {
    const std::array bounded{&target, operands[2], operands[3], operands[4], operands[5]};
    Value part = split::run(operator_of(Form::index), bounded, 0, context);
    value = split::run(cell_operator(CellOp::add), std::array{&part, &value}, 1, context);
  }
  const std::array assignment{&target, &value, operands[2], operands[3], operands[4], operands[5]};
  target = split::run(assign_index_operator(), assignment, 1, context);
  return true;
}

}  // namespace fanfold::runtime
