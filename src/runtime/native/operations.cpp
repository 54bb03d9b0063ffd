#include "runtime/native/operations.h"

#include <algorithm>

#include "ir/evaluate.h"
#include "ir/parfor.h"

namespace fanfold::runtime::native {
namespace {

using Does = StepWriter::Does;

double code_of(Holds holds) { return static_cast<double>(holds); }

Holds holds_alone(const Value& value) { return holds_of(value, Context()); }

bool is_left_out(const Item& item) { return item.constant != nullptr && item.constant->is(Kind::none); }

bool converts(const Operator& op) {
  const std::initializer_list<std::string_view> names{"as.scalar", "as.matrix", "as.logical", "as.integer",
                                                      "as.double"};
  return op.form == Form::expect || std::ranges::count(names, op.name) > 0;
}

// What the operator gives for a first operand of that kind. The others are constants.
std::optional<Value> try_on(const Operator& op, Holds first, std::span<const Item> operands) {
  if (first == Holds::other) throw NotNative();
  std::vector<Value> samples{sample_of(first)};
  for (const Item& operand : operands.subspan(1)) {
    if (operand.constant == nullptr) throw NotNative();
    samples.push_back(*operand.constant);
  }
  return ir::try_evaluate(op, std::move(samples));
}

}  // namespace

Item Operations::certain(Holds holds, Number value) {
  return {.kinds = {holds}, .value = value, .kind = steps_.constant(code_of(holds))};
}

Item Operations::of_constant(const Value& constant) {
  const Holds holds = holds_alone(constant);
  Item item = certain(holds, steps_.constant(holds == Holds::other ? 0 : to_double(constant)));
  item.constant = &constant;
  return item;
}

Item Operations::apply(const Operator& op, std::span<const Item> operands) {
  if (op.form == Form::cell) return cell_wise(op, operands);
  if (op.form == Form::index || &op == &ir::read_part_operator()) return read(operands);
  if (op.form == Form::row_count || op.form == Form::column_count || op.name == "length")
    return measure(op, operands[0]);
  if (converts(op)) return convert(op, operands);
  if (op.name != "exists" && op.name != "is_matrix") throw NotNative();
  return certain(Holds::boolean,
                 by_kind(operands[0], [&](Holds holds) { return try_on(op, holds, operands)->number(); }));
}

Item Operations::cell_wise(const Operator& op, std::span<const Item> given) {
  std::vector<Item> operands;
  for (const Item& operand : given) operands.push_back(narrowed(operand, kNumbersAndCells));
  Item widest = operands[0];
  for (const Item& operand : std::span(operands).subspan(1)) {
    Kinds wider;
    for (const Holds a : widest.kinds.each()) {
      for (const Holds b : operand.kinds.each()) wider = wider | Kinds{std::max(a, b)};
    }
    widest = {.kinds = wider, .kind = steps_.cell(CellOp::max, widest.kind, operand.kind)};
  }
  const Number value = compute(op.cell, operands);
  if (op.cell == CellOp::if_else) return choose(operands, widest, value);

  Item result = kinds_for(
      widest, [&](Holds holds) { return ir::try_evaluate(op, std::vector(operands.size(), sample_of(holds))); });
  result.value = value;
  if (!result.kinds.has(Holds::integer)) return result;
  // Integers are computed as doubles by the interpreter too, but have no -0.
  const Number is_integer = holds(result, Holds::integer);
  steps_.require(steps_.cell(CellOp::if_else, is_integer, steps_.is_below(value, 0x1p63), 1.0));
  if (op.cell == CellOp::multiply || op.cell == CellOp::negate)
    result.value = steps_.cell(CellOp::if_else, is_integer, steps_.cell(CellOp::add, value, 0.0), value);
  return result;
}

Number Operations::compute(CellOp op, std::span<const Item> operands) {
  StepWriter::Step step{.does = Does::cell, .cell = op};
  for (const Item& operand : operands) step.inputs.push_back(operand.value.step);
  const Number result = steps_.add(std::move(step));
  if (op != CellOp::power) return result;
  // As the unfused operator does.
  const Number square = steps_.cell(CellOp::multiply, operands[0].value, operands[0].value);
  return steps_.cell(CellOp::if_else, steps_.cell(CellOp::equal, operands[1].value, 2.0), square, result);
}

// Among scalars, the chosen one keeps its kind.
Item Operations::choose(std::span<const Item> operands, const Item& widest, Number chosen) {
  if (widest.kinds == Kinds{Holds::cell}) return certain(Holds::cell, chosen);
  const Number kind = steps_.cell(CellOp::if_else, operands[0].value, operands[1].kind, operands[2].kind);
  return {.kinds = operands[1].kinds | operands[2].kinds | (widest.kinds & Kinds{Holds::cell}),
          .value = chosen,
          .kind = steps_.cell(CellOp::if_else, holds(widest, Holds::cell), widest.kind, kind)};
}

Item Operations::convert(const Operator& op, std::span<const Item> operands) {
  const Item& source = operands[0];
  Item result = kinds_for(source, [&](Holds holds) { return try_on(op, holds, operands); });
  result.referent = source.referent;
  result.value = source.value;
  if (result.kinds == Kinds{Holds::boolean}) result.value = steps_.cell(CellOp::not_equal, source.value, 0.0);
  if (result.kinds == Kinds{Holds::integer}) result.value = whole(source);
  return result;
}

Item Operations::measure(const Operator& op, const Item& matrix) {
  if (!narrowed(matrix, kMatrices).is_in_frame()) return certain(Holds::integer, steps_.constant(1));
  const Number rows = steps_.add({.does = Does::rows, .number = matrix.referent});
  const Number cols = steps_.add({.does = Does::cols, .number = matrix.referent});
  if (op.form == Form::row_count) return certain(Holds::integer, rows);
  return certain(Holds::integer, op.form == Form::column_count ? cols : steps_.cell(CellOp::multiply, rows, cols));
}

Item Operations::read(std::span<const Item> operands) {
  const Item matrix = narrowed(operands[0], kMatrices);
  const auto [row, col] = locate(matrix, operands.subspan(1));
  if (!matrix.is_in_frame()) return matrix;
  return certain(
      Holds::cell,
      steps_.add(
          {.does = Does::read, .number = matrix.referent, .label = steps_.failure(), .inputs = {row.step, col.step}}));
}

Item Operations::write(std::span<const Item> operands, bool adds) {
  const Item matrix = narrowed(operands[0], kMatrices);
  Number value = narrowed(operands[1], kNumbersAndCells).value;
  const auto [row, col] = locate(matrix, operands.subspan(2));
  if (!matrix.is_in_frame()) return certain(Holds::cell, adds ? steps_.cell(CellOp::add, matrix.value, value) : value);
  StepWriter::Step step{
      .does = Does::read, .number = matrix.referent, .label = steps_.failure(), .inputs = {row.step, col.step}};
  if (adds) value = steps_.cell(CellOp::add, steps_.add(step), value);
  step.does = Does::write;
  step.inputs.push_back(value.step);
  steps_.add(std::move(step));
  return matrix;
}

std::pair<Number, Number> Operations::locate(const Item& matrix, std::span<const Item> bounds) {
  const auto position = [&](const Item& first, const Item& last, Holds with_only_one) {
    const bool has_only_one = !matrix.is_in_frame() || matrix.kinds.has(with_only_one);
    if (!is_left_out(last) || (is_left_out(first) && !has_only_one)) throw NotNative();
    if (is_left_out(first)) return steps_.constant(1);
    const Number given = whole(first);
    // The steps that read and write check for themselves.
    if (!matrix.is_in_frame()) steps_.require(steps_.cell(CellOp::equal, given, 1.0));
    return given;
  };
  return {position(bounds[0], bounds[1], Holds::row), position(bounds[2], bounds[3], Holds::column)};
}

Number Operations::whole(const Item& item) {
  const Number value = item.value;
  if (!narrowed(item, kNumbers).kinds.has(Holds::real)) return value;
  steps_.require(steps_.is_below(value, 0x1p63));
  const Number nudge = steps_.cell(CellOp::if_else, steps_.cell(CellOp::less, value, 0.0), -0x1p-53, 0x1p-53);
  return steps_.cell(CellOp::int_divide, steps_.cell(CellOp::add, value, nudge), 1.0);
}

Item Operations::narrowed(Item item, Kinds allowed) {
  const Kinds left = item.kinds & allowed;
  if (left.is_empty()) throw NotNative();
  if (left != item.kinds) steps_.require(by_kind(item, [&](Holds holds) { return left.has(holds) ? 1 : 0; }));
  item.kinds = left;
  if (left.is_certain()) item.kind = steps_.constant(code_of(left.first()));
  return item;
}

Item Operations::kinds_for(const Item& source, FunctionRef<std::optional<Value>(Holds)> result_for) {
  Kinds accepted;
  Item result;
  for (const Holds holds : source.kinds.each()) {
    if (const std::optional<Value> sample = result_for(holds)) {
      accepted = accepted | Kinds{holds};
      result.kinds = result.kinds | Kinds{holds_alone(*sample)};
    }
  }
  if (result.kinds.has(Holds::other)) throw NotNative();
  result.kind =
      by_kind(narrowed(source, accepted), [&](Holds holds) { return code_of(holds_alone(*result_for(holds))); });
  return result;
}

Number Operations::by_kind(const Item& item, FunctionRef<double(Holds)> number_for) {
  const double usual = number_for(item.kinds.first());
  Number result = steps_.constant(usual);
  for (const Holds kind : item.kinds.each()) {
    if (const double number = number_for(kind); number != usual)
      result = steps_.cell(CellOp::if_else, holds(item, kind), number, result);
  }
  return result;
}

Number Operations::holds(const Item& item, Holds kind) {
  if (item.kinds.is_certain() || !item.kinds.has(kind)) return steps_.constant(item.kinds.has(kind) ? 1 : 0);
  return steps_.cell(CellOp::equal, item.kind, code_of(kind));
}

}  // namespace fanfold::runtime::native
