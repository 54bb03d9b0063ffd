#include "base/error.h"
#include "base/suggest.h"
#include "dml/diagnostic.h"
#include "dml/literals.h"
#include "dml/lowering.h"
#include "ir/walk.h"
#include "matrix/number_text.h"

namespace fanfold::dml {

ir::Operand Lowering::lower(const Expression& expression, ir::Variable into) {
  const SourceSpan& span = expression.span;
  // The parser bounds each expression's depth, but defaults stack one on another.
  if (++depth_ > 2 * kDeepestNesting) reject(span, "this is nested too deeply");
  const ir::Match lower_kind{
      [&](const Literal& literal) { return ir::Operand::of(literal.value); },
      [&](const Reference& reference) { return read(reference.variable, span, into); },
      [&](const ScriptArgument& argument) { return ir::Operand::of(script_argument(argument.name, span)); },
      [&](const Unary& unary) { return apply(cell_operator(unary.op), {lower(*unary.operand)}, span, into); },
      [&](const Chain& chain) { return lower_chain(chain, into); },
      [&](const Call& call) {
        return call.callee.text == "ifdef" ? lower_ifdef(call, into) : lower_call_value(call, into);
      },
      [&](const Indexing& indexing) {
        const ir::Operand target = lower(*indexing.target);
        Operands inputs = lower_subscript(indexing.subscript);
        inputs.insert(inputs.begin(), target);
        return apply(operator_of(Form::index), std::move(inputs), span, into);
      },
      [&](const OptionList&) -> ir::Operand {
        reject(span, "`[...]` does not make a matrix or a list",
               "write `matrix(\"1 2 3\", rows=1, cols=3)` or `list(1, 2, 3)`");
      },
  };
  ir::Operand result = std::visit(lower_kind, expression.is);
  --depth_;
  return result;
}

ir::Operand Lowering::lower_chain(const Chain& chain, ir::Variable into) {
  ir::Operand left = lower(*chain.first);
  for (const Chain::Step& step : chain.steps) {
    const Operator& op = step.op ? cell_operator(*step.op) : operator_of(Form::product);
    left = apply(op, {left, lower(*step.right)}, step.symbol, &step == &chain.steps.back() ? into : ir::kNoVariable);
  }
  return left;
}

Lowering::Operands Lowering::lower_subscript(const Subscript& subscript) {
  const auto bound = [this](const Subexpression& written) { return written ? lower(*written) : ir::Operand(); };
  return {bound(subscript.rows.first), bound(subscript.rows.last), bound(subscript.cols.first),
          bound(subscript.cols.last)};
}

ir::Operand Lowering::lower_ifdef(const Call& call, ir::Variable into) {
  const std::vector<Argument>& arguments = call.arguments;
  if (arguments.size() != 2 || arguments[0].name || arguments[1].name ||
      !std::holds_alternative<ScriptArgument>(arguments[0].value->is)) {
    reject(call.span, "`ifdef` takes a script argument and a default", "write `ifdef($name, default)`");
  }
  const auto given = find_script_argument(std::get<ScriptArgument>(arguments[0].value->is).name);
  return given ? ir::Operand::of(*given) : lower(*arguments[1].value, into);
}

std::optional<Value> Lowering::find_script_argument(const std::string& name) const {
  const auto found = program_.arguments().find(name);
  if (found == program_.arguments().end() || found->second.empty()) return std::nullopt;
  return script_argument_value(found->second);
}

Value Lowering::script_argument(const std::string& name, const SourceSpan& span) const {
  if (auto given = find_script_argument(name)) return std::move(*given);
  const bool numbered = parse_integer(name).has_value();
  std::string help = text("pass it with `fanfold run {}`, or write `ifdef(${}, default)`",
                          numbered ? "-args" : text("-nvargs {}=...", name), name);
  std::vector<std::string> others;
  for (const auto& [other, value] : program_.arguments()) {
    if (other != name) others.push_back(other);
  }
  if (const auto similar = similar_name(name, others); similar && !numbered)
    help = text("`${}` was given: is one of the two misspelt?", *similar);
  refuse(span, text("`${}` was not given", name), help);
}

}  // namespace fanfold::dml
