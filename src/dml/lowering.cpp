#include "dml/lowering.h"

#include <algorithm>

#include "base/error.h"
#include "dml/diagnostic.h"
#include "dml/habits.h"

namespace fanfold::dml {
namespace {

std::optional<Unsupported> unsupported_in_header(const FunctionDefinition& definition) {
  if (definition.is_external) {
    return Unsupported{definition.name.span,
                       text("`{}` is an `externalFunction`, which is not supported", definition.name.text)};
  }
  for (const auto* declarations : {&definition.parameters, &definition.results}) {
    const auto frame = std::ranges::find_if(*declarations, &Declaration::is_frame);
    if (frame != declarations->end())
      return Unsupported{frame->name.span, text("`{}` is a frame, and frames are not supported", frame->name.text)};
  }
  return std::nullopt;
}

}  // namespace

ir::Function Lowering::lower_top_level() {
  body_ = lower_whole_body(module_->script.statements);
  return finish("<top level>");
}

ir::Function Lowering::lower_function(const FunctionDefinition& definition, std::size_t results) {
  declare_parameters(definition);
  if (std::optional<Unsupported> unsupported = unsupported_in_header(definition)) {
    for (std::size_t i = 0; i < results; ++i) function_.results.push_back(function_.add_variable());
    emit_refusal(std::move(*unsupported), function_.results);
    return finish(definition.name.text);
  }
  body_ = lower_whole_body(definition.body);
  for (std::size_t i = 0; i < results; ++i) convert_result(definition, definition.results[i]);
  return finish(definition.name.text);
}

ir::Function Lowering::lower_entry(const FunctionDefinition& definition,
                                   const std::vector<std::optional<Binding>>& bindings) {
  PendingCall call{{module_, &definition}, std::vector<std::optional<ir::Operand>>(bindings.size())};
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    if (!bindings[i]) continue;
    const Name& parameter = definition.parameters[i].name;
    const Value* scalar = std::get_if<Value>(&*bindings[i]);
    if (scalar == nullptr) function_.parameters.push_back(function_.add_variable(parameter.text));
    const auto value = scalar != nullptr ? ir::Operand::of(*scalar) : ir::Operand::of(function_.parameters.back());
    call.inputs[i] = convert_argument(value, call.callee, i, parameter.span);
  }
  for (const Declaration& result : definition.results)
    function_.results.push_back(function_.add_variable(result.name.text));
  emit_call(std::move(call), function_.results, SourceSpan());
  return finish("<entry>");
}

void Lowering::check_defaults(const FunctionDefinition& definition) {
  PendingCall call{{module_, &definition}, {definition.parameters.size(), ir::Operand()}};
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (!definition.parameters[i].default_value) continue;
    call.inputs[i].reset();
    input_or_default(call, i);
  }
}

void Lowering::declare_parameters(const FunctionDefinition& definition) {
  for (const Declaration& parameter : definition.parameters) {
    const NamedVariable& variable = named(parameter.name.text);
    function_.parameters.push_back(variable.variable);
    assigned_.set(variable.number);
  }
}

void Lowering::convert_result(const FunctionDefinition& definition, const Declaration& result) {
  const std::string& name = result.name.text;
  if (paths_setting(name) == Paths::none) {
    const std::string near = did_you_mean(name, names_set());
    reject(result.name.span, text("`{}` never sets its result `{}`", definition.name.text, name),
           near.empty() ? text("assign to `{}` in the body", name) : near);
  }
  const ir::Variable variable = named(name).variable;
  expect(ir::Operand::of(variable), result.type, text("result `{}` of `{}`", name, definition.name.text),
         result.name.span, variable);
  function_.results.push_back(variable);
}

const Lowering::NamedVariable& Lowering::named(const std::string& name) {
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  return names_.emplace(name, NamedVariable{function_.add_variable(name), names_.size()}).first->second;
}

Paths Lowering::paths_setting(const std::string& name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? Paths::none : assigned_.on(found->second.number);
}

std::vector<std::string> Lowering::names_set() const {
  std::vector<std::string> names;
  for (const auto& [name, variable] : names_) {
    if (assigned_.on(variable.number) != Paths::none) names.push_back(name);
  }
  return names;
}

ir::Operand Lowering::read(const std::string& name, const SourceSpan& span, ir::Variable into) {
  if (pending_ != nullptr) return read_in_default(name, span);
  const Paths paths = paths_setting(name);
  if (paths == Paths::none) reject_undefined(name, span);
  const auto variable = ir::Operand::of(named(name).variable);
  return paths == Paths::all ? variable : expect(variable, Type::any, text("`{}`", name), span, into);
}

void Lowering::reject_undefined(const std::string& name, const SourceSpan& span) const {
  std::vector<const Name*> top_level;
  collect_assigned(module_->script.statements, top_level);
  const auto outer = std::ranges::find(top_level, name, &Name::text);
  const bool in_function = std::ranges::any_of(module_->script.functions, [&](const FunctionDefinition& function) {
    return function.span.begin <= span.begin && span.end <= function.span.end;
  });

  std::string help(help_for_variable(name));
  if (help.empty() && in_function && outer != top_level.end())
    help = text("a function cannot see the variables outside it: make `{}` a parameter", name);
  if (help.empty() && name.find("::") != std::string::npos)
    help = "`source` brings in a file's functions, not its variables";
  if (help.empty() && module_->find(name) != nullptr) help = text("`{0}` is a function: call it as `{0}(...)`", name);
  if (help.empty()) help = did_you_mean(name, names_set());
  reject(span, text("`{}` is not defined", name), help);
}

void Lowering::emit(ir::Instruction instruction) {
  program_.count_instruction(instruction.site.span);
  body_.push_back({std::move(instruction)});
}

ir::Operand Lowering::apply(const Operator& op, Operands inputs, const SourceSpan& span, ir::Variable into) {
  const ir::Variable output = into == ir::kNoVariable ? function_.add_variable() : into;
  emit({.action = ir::Instruction::Action::apply,
        .op = &op,
        .inputs = std::move(inputs),
        .outputs = {output},
        .site = {span}});
  return ir::Operand::of(output);
}

ir::Operand Lowering::expect(ir::Operand value, Type type, std::string what, const SourceSpan& span,
                             ir::Variable into) {
  const auto type_number = ir::Operand::of(Value(static_cast<std::int64_t>(type)));
  return apply(operator_of(Form::expect), {std::move(value), type_number, ir::Operand::of(Value(std::move(what)))},
               span, into);
}

ir::Function Lowering::finish(std::string name) {
  function_.name = std::move(name);
  function_.body = std::move(body_);
  return std::move(function_);
}

}  // namespace fanfold::dml
