// Calls whose arguments are more than values: `eval`, `exists`, and what fanfold does not support.
#include <algorithm>

#include "base/error.h"
#include "dml/diagnostic.h"
#include "dml/lowering.h"
#include "matrix/files/description.h"

namespace fanfold::dml {
namespace {

ir::Operand integer_operand(std::size_t number) { return ir::Operand::of(Value(static_cast<std::int64_t>(number))); }

}  // namespace

Lowering::Operands Lowering::lower_eval_arguments(const Call& call) {
  if (call.arguments.empty()) reject(call.span, text("`{}` needs the name of a function", call.callee.text));
  program_.findings().uses_eval = true;
  Operands inputs = {integer_operand(module_->number), lower(*call.arguments.front().value)};
  for (const Argument& argument : std::span(call.arguments).subspan(1)) {
    inputs.push_back(ir::Operand::of(Value(argument.name ? argument.name->text : "")));
    inputs.push_back(lower(*argument.value));
  }
  return inputs;
}

ir::Function Lowering::lower_evaluated(const Call& call, const Callee& callee, bool all_results) {
  const auto* const* op = std::get_if<const Operator*>(&callee);
  if (op != nullptr && (*op)->name == "exists") reject({}, "`exists` needs a variable, which `eval` cannot pass");
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const NamedVariable& argument = named(std::to_string(i));
    apply(language_operator("eval_argument"), {integer_operand(i)}, {}, argument.variable);
    assigned_.set(argument.number);
  }
  const std::size_t results = std::holds_alternative<MissingBuiltin>(callee) ? 1 : result_count(callee);
  Variables outputs(all_results ? results : std::min<std::size_t>(results, 1));
  std::ranges::generate(outputs, [&] { return function_.add_variable(); });
  lower_call(call, callee, outputs);

  if (all_results) {
    const auto* function = std::get_if<ScriptFunction>(&callee);
    Operands entries;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (function != nullptr) entries.push_back(ir::Operand::of(Value(function->definition->results[i].name.text)));
      entries.push_back(ir::Operand::of(outputs[i]));
    }
    const Operator& list = function != nullptr ? named_list_operator() : language_operator("list");
    outputs = {apply(list, std::move(entries), {}).variable};
  }
  function_.results = std::move(outputs);
  return finish("<eval>");
}

ir::Operand Lowering::lower_exists_argument(const Call& call) {
  const Expression* argument = call.arguments.size() == 1 ? call.arguments.front().value.get() : nullptr;
  const auto* reference = argument != nullptr ? std::get_if<Reference>(&argument->is) : nullptr;
  const auto* literal = argument != nullptr ? std::get_if<Literal>(&argument->is) : nullptr;
  if (reference == nullptr && (literal == nullptr || !literal->value.is(Kind::string)))
    reject(call.span, "`exists` takes the name of one variable", "write `exists(X)` or `exists(\"X\")`");
  const std::string& name = reference != nullptr ? reference->variable : literal->value.string();
  if (pending_ != nullptr) return read_in_default(name, argument->span);
  return ir::Operand::of(named(name).variable);
}

void Lowering::lower_missing_builtin(const Call& call, const Variables& outputs) {
  for (const Argument& argument : call.arguments) {
    const auto* options = std::get_if<OptionList>(&argument.value->is);
    options == nullptr ? lower(*argument.value) : lower_options(*options, argument.value->span);
  }
  emit_refusal({call.callee.span, text("SystemDS's `{}` is not supported", call.callee.text)}, outputs);
}

// `read` and `write` refuse these by themselves, as they must for a setting that is known only then.
void Lowering::note_unsupported_settings(const Operator& op, const Operands& inputs, const SourceSpan& span) {
  if (op.name != "read" && op.name != "write") return;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].constant.is(Kind::string)) continue;
    if (auto message = files::why_unsupported(op.parameters[i].name, inputs[i].constant.string()))
      program_.findings().unsupported.push_back({span, std::move(*message)});
  }
}

void Lowering::emit_refusal(Unsupported unsupported, const Variables& outputs) {
  const ir::Operand never =
      apply(language_operator("refuse"), {ir::Operand::of(Value(unsupported.message))}, unsupported.span);
  for (const ir::Variable output : outputs) emit({.inputs = {never}, .outputs = {output}, .site = {unsupported.span}});
  program_.findings().unsupported.push_back(std::move(unsupported));
}

}  // namespace fanfold::dml
