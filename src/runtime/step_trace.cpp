#include "runtime/step_trace.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "matrix/blocks.h"

namespace fanfold::runtime {

bool has_large_matrix(std::span<const Value> arguments) {
  return std::ranges::any_of(arguments, [](const Value& argument) {
    return argument.is(Kind::matrix) && argument.matrix().size() > kBlockCells;
  });
}

bool is_worth_tracing(const Operator& op, std::span<Value* const> operands) {
  return op.form == Form::sized || op.form == Form::column || op.form == Form::matrix || op.name == "read" ||
         std::ranges::any_of(operands, [](const Value* operand) { return operand->is(Kind::matrix); });
}

const trace::Name& trace_name_of(const Operator& op) {
  static const trace::Name other("operator");
  static const auto names = [] {
    std::unordered_map<const Operator*, trace::Name> all;
    for (const Operator& each : all_operators()) all.emplace(&each, text("operator {}", each.name).c_str());
    return all;
  }();
  const auto found = names.find(&op);
  return found != names.end() ? found->second : other;
}

}  // namespace fanfold::runtime
