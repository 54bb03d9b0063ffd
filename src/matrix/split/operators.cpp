#include "matrix/split/operators.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "matrix/split/transpose.h"

namespace fanfold::split {
namespace {

Value run_alone(const Arguments& arguments, std::vector<Value> operands) {
  struct Alone {
    ~Alone() { context.ranks = ranks; }
    Context& context;
    Ranks* ranks;
  };
  Context& context = arguments.context();
  const Alone alone{context, std::exchange(context.ranks, nullptr)};
  std::vector<Value*> pointers(operands.size());
  std::ranges::transform(operands, pointers.begin(), [](Value& operand) { return &operand; });
  return arguments.op().run(Arguments(arguments.op(), pointers, ~std::uint64_t{0}, context));
}

// The caller gives up those that it needs no more, so that they can be overwritten.
std::vector<Value> taken_operands(const Arguments& arguments) {
  std::vector<Value> operands(arguments.size());
  for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = arguments[i];
  for (std::size_t i = 0; i < operands.size(); ++i) static_cast<void>(arguments.take(i));
  return operands;
}

Value run_gathered(const Arguments& arguments) {
  std::vector<Value> operands = taken_operands(arguments);
  for (Value& operand : operands) operand = gathered(operand, arguments.op().name);
  return run_alone(arguments, std::move(operands));
}

Value run_on_rows_of_all(const Arguments& arguments, Index rows) {
  std::vector<Value> operands = taken_operands(arguments);
  for (Value& operand : operands) {
    if (operand.is(Kind::matrix) && operand.matrix().rows() == rows)
      operand = local_rows(*arguments.context().ranks, operand.matrix());
  }
  return run_on_own_rows(arguments, rows, std::move(operands));
}

Value row_by_row(const Arguments& arguments, Index rows) {
  Value local = run_on_rows_of_all(arguments, rows);
  return from_local_rows(*arguments.context().ranks, rows, std::move(local.matrix()));
}

// Empty if the operands do not go together.
std::optional<std::pair<Index, Index>> broadcast_shape(const Arguments& arguments) {
  const auto stretch = [](Index& size, Index other) {
    if (size == 1) size = other;
    return other == 1 || other == size;
  };
  Index rows = 1;
  Index cols = 1;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Value& operand = arguments[i];
    const bool is_number =
        operand.is_number() || (operand.is(Kind::string) && arguments.op().cell == CellOp::replace && i > 0);
    if (is_number) continue;
    if (!operand.is(Kind::matrix) || !stretch(rows, operand.matrix().rows()) || !stretch(cols, operand.matrix().cols()))
      return std::nullopt;
  }
  return std::pair(rows, cols);
}

Value run_in_split_form(const Arguments& arguments) {
  const Operator& op = arguments.op();
  if (op.on_ranks == OnRanks::as_they_are) return op.run(arguments);
  if (op.form == Form::cell) {
    const auto shape = broadcast_shape(arguments);
    if (!shape) return op.run(arguments);  // on strings, or to name the operands as they are
    if (ranks_for(arguments, shape->first, shape->second) != nullptr) return row_by_row(arguments, shape->first);
  } else if (arguments.size() > 0 && arguments[0].is(Kind::matrix) && arguments[0].matrix().is_split()) {
    const Index rows = arguments[0].matrix().rows();
    if (op.form == Form::reduce_all || op.form == Form::reduce_columns) return run_on_rows_of_all(arguments, rows);
    if (op.form == Form::reduce_rows || op.on_ranks == OnRanks::row_by_row) return row_by_row(arguments, rows);
  }
  return run_gathered(arguments);
}

bool takes_columns(const Operator& op, std::size_t operand) {
  const std::array forms{Form::product, Form::transpose, Form::row_count, Form::column_count, Form::expect};
  return operand == 0 && std::ranges::count(forms, op.form) > 0;
}

}  // namespace

Value run_on_ranks(const Operator& op, std::span<Value* const> operands, std::uint64_t last_uses, Context& context) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!takes_columns(op, i)) settle(*operands[i]);
  }
  Value result = run_in_split_form(Arguments(op, operands, last_uses, context));
  if (op.results > 1) {
    for (Value& each : result.mutable_list().entries) split_if_large(*context.ranks, each);
  }
  split_if_large(*context.ranks, result);
  return result;
}

Value run_on_own_rows(const Arguments& arguments, Index rows, std::vector<Value> operands) {
  const OwnRows own(*arguments.context().ranks, rows);
  return run_alone(arguments, std::move(operands));
}

}  // namespace fanfold::split
