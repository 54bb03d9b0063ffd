#include "runtime/spread/reach.h"

#include "base/error.h"
#include "matrix/convert.h"

namespace fanfold::runtime::spread {

using Is = ir::Formula::Is;

Reach::Reach(const ir::Slices& slices, FunctionRef<const Value&(ir::Variable)> value_of)
    : formulas_(slices.formulas), results_(formulas_.size()) {
  for (std::size_t i = 0; i < formulas_.size(); ++i) {
    const ir::Operand& operand = formulas_[i].operand;
    if (formulas_[i].is == Is::operand)
      results_[i] = {operand.is_constant() ? operand.constant : value_of(operand.variable), false, 0};
  }
}

Area Reach::of(const ir::Slice& slice, const Matrix& matrix, std::int64_t counter) {
  const auto [top, bottom] = span_of(slice[0], matrix.rows(), counter);
  const auto [left, right] = span_of(slice[1], matrix.cols(), counter);
  const Area area{top, bottom, left, right};
  return area.is_empty() ? Area() : area;
}

// An iteration that cannot work out an index never gets to use it.
std::pair<Index, Index> Reach::span_of(const std::vector<ir::Formula::Number>& bounds, Index size,
                                       std::int64_t counter) {
  if (bounds.empty()) return {0, size};
  Index low = size + 1;
  Index high = 0;
  for (const ir::Formula::Number bound : bounds) {
    const Result& result = result_of(bound, counter);
    if (result.fails) return {0, 0};
    if (!result.value.is_number()) return {0, size};
    const Index position = truncate(result.value.number());
    low = std::min(low, std::max<Index>(position, 1));
    high = std::max(high, std::min(position, size));
  }
  return {low - 1, high};
}

const Reach::Result& Reach::result_of(ir::Formula::Number number, std::int64_t counter) {
  const ir::Formula& formula = formulas_[number];
  Result& result = results_[number];
  if (result.counter && (!formula.moves || result.counter == counter)) return result;
  if (formula.is == Is::counter) {
    result.value = Value(counter);
  } else if (formula.is == Is::application) {
    result = apply(formula, counter);
  } else if (const Result& condition = result_of(formula.inputs[0], counter); condition.value.is_number()) {
    result = result_of(formula.inputs[to_boolean(condition.value, "") ? 1 : 2], counter);
  } else {
    result = {.fails = condition.fails};
  }
  result.counter = counter;
  return result;
}

Reach::Result Reach::apply(const ir::Formula& formula, std::int64_t counter) {
  constexpr std::size_t kMostInputs = 3;
  if (formula.inputs.size() > kMostInputs) return {};
  std::array<Value*, kMostInputs> operands{};
  for (std::size_t i = 0; i < formula.inputs.size(); ++i) {
    const Result& input = result_of(formula.inputs[i], counter);
    const bool is_unknown = input.value.is(Kind::none) && formulas_[formula.inputs[i]].is != Is::operand;
    if (is_unknown || (formula.op->form == Form::cell && !input.value.is_scalar())) return {.fails = input.fails};
    operands[i] = &results_[formula.inputs[i]].value;
  }
  try {
    return {formula.op->run(Arguments(*formula.op, std::span(operands).first(formula.inputs.size()), 0, context_))};
  } catch (const JobError&) {
    return {.fails = true};
  } catch (const InternalError&) {  // it needs the cells of a split matrix
    return {};
  }
}

}  // namespace fanfold::runtime::spread
