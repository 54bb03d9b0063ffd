#include <algorithm>
#include <utility>

#include "base/counted.h"
#include "base/error.h"
#include "dml/diagnostic.h"
#include "dml/lowering.h"
#include "dml/parfor_options.h"
#include "ir/parfor.h"

namespace fanfold::dml {

// Indices may follow from anything earlier, so parallel loops are planned once the function is whole.
ir::Body Lowering::lower_whole_body(const Block& block) {
  ir::Body body = lower_block(block);
  if (const std::optional<ir::Conflict> conflict = ir::plan_parfors(function_, body)) {
    reject(conflict->place, "`parfor` " + conflict->message,
           "use `for`, or add `check=0` to the loop's header if they never meet");
  }
  return body;
}

ir::Body Lowering::lower_block(const Block& block) {
  ir::Body outer = std::exchange(body_, {});
  for (const Statement& statement : block) std::visit([this](const auto& each) { lower(each); }, statement.is);
  return std::exchange(body_, std::move(outer));
}

void Lowering::lower(const Assignment& assignment) {
  const Target& target = assignment.target;
  const ir::Variable whole = target.subscript ? ir::kNoVariable : named(target.variable.text).variable;
  if (!assignment.adds) {
    assign(target, lower(assignment.value, whole));
    return;
  }
  const ir::Operand addend = lower(assignment.value);
  const Operator& add = cell_operator(CellOp::add);
  const auto accumulating = [&](ir::Operand result) {
    std::get<ir::Instruction>(body_.back().is).accumulates = true;
    return result;
  };
  if (!target.subscript) {
    const ir::Operand before = read(target.variable.text, target.variable.span);
    assign(target, accumulating(apply(add, {before, addend}, *assignment.adds, whole)));
    return;
  }
  const Operands bounds = lower_subscript(*target.subscript);
  Operands inputs = bounds;
  inputs.insert(inputs.begin(), read(target.variable.text, target.variable.span));
  const ir::Operand part = accumulating(apply(operator_of(Form::index), std::move(inputs), target.span));
  assign_part(target, accumulating(apply(add, {part, addend}, *assignment.adds)), bounds);
  accumulating({});
}

void Lowering::assign(const Target& target, const ir::Operand& value) {
  if (target.subscript) {
    assign_part(target, value, lower_subscript(*target.subscript));
    return;
  }
  const NamedVariable& variable = named(target.variable.text);
  if (value.variable != variable.variable)
    emit({.inputs = {value}, .outputs = {variable.variable}, .site = {target.span}});
  assigned_.set(variable.number);
}

void Lowering::assign_part(const Target& target, const ir::Operand& value, const Operands& bounds) {
  // The variable is read last, so that this is its last use and it can be changed in place.
  Operands inputs = {read(target.variable.text, target.variable.span), value};
  inputs.insert(inputs.end(), bounds.begin(), bounds.end());
  apply(assign_index_operator(), std::move(inputs), target.span, named(target.variable.text).variable);
}

void Lowering::lower(const CallStatement& statement) {
  const Call& call = statement.call;
  const std::vector<Target>& targets = statement.targets;
  const Callee callee = resolve_callee(call, *module_, program_.modules());
  const std::size_t results = result_count(callee);
  if (targets.size() > results) {
    reject(targets[results].span, text("`{}` has {}, so there is none for `{}`", call.callee.text,
                                       counted(results, "result"), targets[results].variable.text));
  }

  // Targets are assigned from left to right. That shows only if one has a subscript or is named twice.
  const bool direct = std::ranges::none_of(targets, [&](const Target& target) {
    const auto same = [&](const Target& other) { return other.variable.text == target.variable.text; };
    return target.subscript || std::ranges::count_if(targets, same) > 1;
  });
  Variables outputs;
  for (const Target& target : targets)
    outputs.push_back(direct ? named(target.variable.text).variable : function_.add_variable());

  lower_call(call, callee, outputs);
  for (std::size_t i = 0; i < targets.size(); ++i) assign(targets[i], ir::Operand::of(outputs[i]));
}

void Lowering::lower(const If& branch) {
  ir::If lowered{.condition = lower(branch.condition), .site = {branch.condition.span}};
  Assigned other = assigned_;
  lowered.then = lower_block(branch.then);
  std::swap(assigned_, other);
  lowered.otherwise = lower_block(branch.otherwise);
  assigned_.join(other);
  body_.push_back({std::move(lowered)});
}

void Lowering::enter_loop(const Block& body) {
  std::vector<const Name*> names;
  collect_assigned(body, names);
  for (const Name* name : names) assigned_.maybe_set(named(name->text).number);
}

void Lowering::lower(const While& loop) {
  ir::While lowered{.site = {loop.condition.span}};
  // The first test comes before the body has set anything.
  ir::Body outer = std::exchange(body_, {});
  lowered.condition = lower(loop.condition);
  lowered.test = std::exchange(body_, std::move(outer));

  const Assigned skipped = assigned_;
  enter_loop(loop.body);
  lowered.body = lower_block(loop.body);
  assigned_.join(skipped);
  body_.push_back({std::move(lowered)});
}

void Lowering::lower(const For& loop) {
  ir::For lowered{.first = lower(*loop.first), .last = lower(*loop.last), .site = {loop.bounds}};
  if (loop.step) lowered.step = lower(*loop.step);
  ir::Parfor parfor;
  for (const Argument& option : loop.options) {
    const auto& written = option.value->is;
    Value value;
    if (const auto* word = std::get_if<Reference>(&written)) value = Value(word->variable);
    if (std::holds_alternative<Literal>(written) || std::holds_alternative<ScriptArgument>(written))
      value = lower(*option.value).constant;
    set_parfor_option(parfor, option.name->text, value);
  }
  if (loop.parallel) lowered.parallel = std::move(parfor);

  const Assigned skipped = assigned_;
  const NamedVariable& counter = named(loop.counter.text);
  lowered.counter = counter.variable;
  assigned_.set(counter.number);
  enter_loop(loop.body);
  lowered.body = lower_block(loop.body);
  // Without a step, a loop counts up or down, and so runs at least once.
  if (loop.step) assigned_.join(skipped);
  body_.push_back({std::move(lowered)});
}

}  // namespace fanfold::dml
