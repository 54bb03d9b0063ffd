#include <algorithm>
#include <limits>
#include <utility>

#include "base/counted.h"
#include "base/error.h"
#include "dml/diagnostic.h"
#include "dml/habits.h"
#include "dml/lowering.h"
#include "dml/match_arguments.h"

namespace fanfold::dml {
namespace {

// Defaults that call functions with defaults can multiply without end.
constexpr int kMostNestedDefaults = 1000;

bool is_named(const Argument& argument) { return argument.name.has_value(); }

// min(a, b, c) is min(min(a, b), c).
bool folds_arguments(const Call& call, const Operator& op) {
  return op.form == Form::cell && (op.cell == CellOp::min || op.cell == CellOp::max) && call.arguments.size() > 2 &&
         std::ranges::none_of(call.arguments, is_named);
}

std::vector<std::size_t> match_parameters(const Call& call, const FunctionDefinition& function) {
  std::vector<bool> required;
  for (const Declaration& parameter : function.parameters) required.push_back(!parameter.default_value);
  return match_arguments(call, names_of(function.parameters), required);
}

bool suits(const Call& call, const FunctionDefinition& function, std::size_t results) {
  try {
    match_parameters(call, function);
    return results <= function.results.size();
  } catch (const ScriptError&) {
    return false;
  }
}

}  // namespace

std::size_t Lowering::result_count(const Callee& callee) {
  if (const auto* function = std::get_if<ScriptFunction>(&callee)) return function->definition->results.size();
  if (std::holds_alternative<MissingBuiltin>(callee)) return std::numeric_limits<std::size_t>::max();
  return static_cast<std::size_t>(std::get<const Operator*>(callee)->results);
}

ir::Operand Lowering::lower_call_value(const Call& call, ir::Variable into) {
  const Callee callee = resolve_callee(call, *module_, program_.modules());
  const std::size_t results = result_count(callee);
  if (results == 0) reject(call.span, text("`{}` has no result to use", call.callee.text));
  if (results > 1 && into == ir::kNoVariable && !std::holds_alternative<MissingBuiltin>(callee)) {
    reject(call.span, text("`{}` has {} results, so it cannot be part of an expression", call.callee.text, results),
           text("take them first, as in `[a, b] = {}(...)`", call.callee.text));
  }
  const ir::Variable output = into == ir::kNoVariable ? function_.add_variable() : into;
  lower_call(call, callee, {output});
  return ir::Operand::of(output);
}

void Lowering::lower_call(const Call& call, const Callee& callee, Variables outputs) {
  if (const auto* function = std::get_if<ScriptFunction>(&callee)) {
    lower_function_call(call, *function, std::move(outputs));
  } else if (std::holds_alternative<MissingBuiltin>(callee)) {
    lower_missing_builtin(call, outputs);
  } else {
    lower_operator_call(call, *std::get<const Operator*>(callee), std::move(outputs));
  }
}

void Lowering::lower_operator_call(const Call& call, const Operator& op, Variables outputs) {
  ir::Instruction instruction{
      .action = ir::Instruction::Action::apply, .op = &op, .outputs = std::move(outputs), .site = {call.span}};
  if (instruction.outputs.empty() && op.results > 0) instruction.outputs.push_back(function_.add_variable());
  Operands& inputs = instruction.inputs;
  if (op.name == "list" && !call.arguments.empty() && std::ranges::all_of(call.arguments, is_named)) {
    instruction.op = &named_list_operator();
    inputs = lower_named_entries(call);
  } else if (op.name == "eval" || op.name == "evalList") {
    inputs = lower_eval_arguments(call);
  } else if (op.name == "exists") {
    inputs = {lower_exists_argument(call)};
  } else if (op.variadic) {
    inputs = lower_variadic_arguments(call, op);
  } else if (folds_arguments(call, op)) {
    for (const Argument& argument : call.arguments) {
      if (inputs.size() == 2) inputs = {apply(op, inputs, call.span)};
      inputs.push_back(lower(*argument.value));
    }
  } else {
    std::vector<std::string> names;
    std::vector<bool> required;
    for (const Parameter& parameter : op.parameters) {
      names.emplace_back(parameter.name);
      required.push_back(!parameter.fallback);
      inputs.push_back(ir::Operand::of(parameter.fallback.value_or(Value())));
    }
    const bool lax = module_->origin == Origin::library && !std::ranges::all_of(call.arguments, is_named);
    const std::vector<std::size_t> places =
        match_arguments(call, names, required, lax ? UnknownNames::ignored : UnknownNames::rejected);
    for (std::size_t i = 0; i < places.size(); ++i) {
      const Expression& value = *call.arguments[i].value;
      // The one option list that a builtin takes: read(..., naStrings=["NA", "?"]).
      const auto* options = names[places[i]] == "naStrings" ? std::get_if<OptionList>(&value.is) : nullptr;
      inputs[places[i]] = options == nullptr ? lower(value) : lower_options(*options, value.span);
    }
    note_unsupported_settings(op, inputs, call.span);
  }
  emit(std::move(instruction));
}

Lowering::Operands Lowering::lower_variadic_arguments(const Call& call, const Operator& op) {
  const auto required = static_cast<std::size_t>(
      std::ranges::count_if(op.parameters, [](const Parameter& parameter) { return !parameter.fallback; }));
  if (call.arguments.size() < required) {
    reject(call.span, text("`{}` takes at least {}, but got {}", call.callee.text, counted(required, "argument"),
                           call.arguments.size()));
  }
  // As in SystemDS, names are ignored if some argument has none: quantile(v, p=0.5).
  if (!call.arguments.empty() && std::ranges::all_of(call.arguments, is_named))
    reject(call.arguments.front().name->span,
           text("`{}` takes its arguments by position, not by name", call.callee.text));
  Operands inputs;
  for (const Argument& argument : call.arguments) inputs.push_back(lower(*argument.value));
  return inputs;
}

ir::Operand Lowering::lower_options(const OptionList& options, const SourceSpan& span) {
  Operands entries;
  for (const Expression& entry : options.entries) entries.push_back(lower(entry));
  return apply(language_operator("list"), std::move(entries), span);
}

Lowering::Operands Lowering::lower_named_entries(const Call& call) {
  Operands inputs;
  for (const Argument& argument : call.arguments) {
    inputs.push_back(ir::Operand::of(Value(argument.name->text)));
    inputs.push_back(lower(*argument.value));
  }
  return inputs;
}

void Lowering::lower_function_call(const Call& call, ScriptFunction callee, Variables outputs) {
  if (callee.unless_matrix != nullptr && !call.arguments.empty()) return lower_either_call(call, callee, outputs);
  call_with(call, callee, [&](std::size_t i) { return lower(*call.arguments[i].value); }, std::move(outputs));
}

// The first argument chooses between two entry points as the script runs, unless the call suits only one of them.
void Lowering::lower_either_call(const Call& call, ScriptFunction callee, const Variables& outputs) {
  Operands arguments;
  for (const Argument& argument : call.arguments) arguments.push_back(lower(*argument.value));
  const auto call_entry = [&](const FunctionDefinition* entry) {
    call_with(call, {callee.module, entry}, [&](std::size_t i) { return arguments[i]; }, outputs);
  };
  if (!suits(call, *callee.unless_matrix, outputs.size())) return call_entry(callee.definition);
  if (!suits(call, *callee.definition, outputs.size())) return call_entry(callee.unless_matrix);

  ir::If branch{.condition = apply(language_operator("is_matrix"), {arguments.front()}, call.span),
                .site = {call.span}};
  ir::Body outer = std::exchange(body_, {});
  call_entry(callee.definition);
  branch.then = std::exchange(body_, {});
  call_entry(callee.unless_matrix);
  branch.otherwise = std::exchange(body_, std::move(outer));
  body_.push_back({std::move(branch)});
}

void Lowering::call_with(const Call& call, ScriptFunction callee, FunctionRef<ir::Operand(std::size_t)> argument,
                         Variables outputs) {
  const std::vector<std::size_t> places = match_parameters(call, *callee.definition);
  PendingCall pending{callee, std::vector<std::optional<ir::Operand>>(callee.definition->parameters.size())};
  for (std::size_t i = 0; i < places.size(); ++i)
    pending.inputs[places[i]] = convert_argument(argument(i), callee, places[i], call.arguments[i].value->span);
  emit_call(std::move(pending), std::move(outputs), call.span);
}

ir::Operand Lowering::convert_argument(ir::Operand value, ScriptFunction callee, std::size_t parameter,
                                       const SourceSpan& span) {
  const Declaration& declared = callee.definition->parameters[parameter];
  return expect(std::move(value), declared.type,
                text("argument `{}` of `{}`", declared.name.text, callee.definition->name.text), span);
}

void Lowering::emit_call(PendingCall call, Variables outputs, const SourceSpan& span) {
  Operands inputs;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) inputs.push_back(input_or_default(call, i));
  emit({.action = ir::Instruction::Action::call,
        .callee = program_.number_of(call.callee, outputs.size()),
        .inputs = std::move(inputs),
        .outputs = std::move(outputs),
        .site = {span}});
}

ir::Operand Lowering::input_or_default(PendingCall& call, std::size_t parameter) {
  std::optional<ir::Operand>& input = call.inputs[parameter];
  if (input) return *input;

  const Declaration& declared = call.callee.definition->parameters[parameter];
  const Expression& written = *declared.default_value;
  if (std::ranges::count(open_defaults_, &declared) > 0)
    reject(written.span, text("the default of `{}` depends on itself", declared.name.text));
  defaults_used_ = open_defaults_.empty() ? 0 : defaults_used_ + 1;
  if (defaults_used_ > kMostNestedDefaults) {
    const Declaration& outermost = *open_defaults_.front();
    reject(outermost.default_value->span, text("the default of `{}` depends on more than {} other defaults",
                                               outermost.name.text, kMostNestedDefaults));
  }

  open_defaults_.push_back(&declared);
  PendingCall* const outer_call = std::exchange(pending_, &call);
  const Module* const outer_module = std::exchange(module_, call.callee.module);
  input = convert_argument(lower(written), call.callee, parameter, written.span);
  module_ = outer_module;
  pending_ = outer_call;
  open_defaults_.pop_back();
  return *input;
}

ir::Operand Lowering::read_in_default(const std::string& name, const SourceSpan& span) {
  const std::vector<std::string> parameters = names_of(pending_->callee.definition->parameters);
  const auto found = std::ranges::find(parameters, name);
  if (found == parameters.end()) {
    std::string help(help_for_variable(name));
    if (help.empty()) help = did_you_mean(name, parameters);
    reject(span, text("`{}` is not defined", name),
           help.empty() ? "a default can use only the function's other parameters" : help);
  }
  return input_or_default(*pending_, found - parameters.begin());
}

}  // namespace fanfold::dml
