#include "ir/parfor/slices.h"

#include <algorithm>
#include <set>

#include "ir/parfor.h"
#include "ir/walk.h"

namespace fanfold::ir {
namespace {

using Number = Formula::Number;

bool measures(const Operator& op) {
  return op.form == Form::row_count || op.form == Form::column_count || op.name == "length" || op.name == "exists";
}

bool is_quick_on_scalars(const Operator& op) {
  return op.form == Form::cell || op.form == Form::expect || op.name == "as.integer" || op.name == "as.double";
}

// Whether its result is its first input, if that is a matrix.
bool passes_on(const Instruction& instruction) {
  return instruction.action == Instruction::Action::copy ||
         (instruction.action == Instruction::Action::apply && instruction.op->form == Form::expect);
}

bool any_moves(const std::vector<Number>& numbers, const std::vector<Formula>& formulas) {
  return std::ranges::any_of(numbers, [&](Number number) { return formulas[number].moves; });
}

class Survey {
 public:
  explicit Survey(const For& loop) : loop_(loop), roles_(roles_in(loop)) {}

  Slices run() && {
    steady_.insert(roles_.captured.begin(), roles_.captured.end());
    for (const Parfor::Result& result : loop_.parallel->results) {
      if (result.merge == Parfor::Result::Merge::sum) steady_.erase(result.variable);
    }
    for (const Variable variable : steady_) {
      known_[variable] = {add({.is = Formula::Is::operand, .operand = Operand::of(variable)}), variable};
      may_hold_[variable] = {variable};
      slices_.of[variable];
    }
    follow_copies();
    known_[loop_.counter] = {add({.is = Formula::Is::counter, .moves = true})};
    visit(loop_.body);
    for (const Variable variable : roles_.kept) use_whole(Operand::of(variable));
    return std::move(slices_);
  }

 private:
  struct Known {
    std::optional<Number> value;
    Variable holds = kNoVariable;  // the captured one, if this is a matrix
    std::vector<Number> between;   // for the counter of an inner loop
    bool operator==(const Known&) const = default;
  };

  void follow_copies() {
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for_each_instruction(loop_.body, [&](const Instruction& instruction) {
        if (!passes_on(instruction) || instruction.outputs.empty()) return;
        for (const Variable captured : may_hold_[instruction.inputs[0].variable])
          has_grown = may_hold_[instruction.outputs[0]].insert(captured).second || has_grown;
      });
    }
  }

  void visit(const Body& body) {
    for (const Statement& statement : body) {
      std::visit(Match{[&](const Instruction& instruction) { visit(instruction); },
                       [&](const auto& control) { visit(control, assigned_by(statement)); }},
                 statement.is);
    }
  }

  void visit(const If& branch, const std::vector<Variable>& assigned) {
    use_whole(branch.condition);
    const std::optional<Number> condition = known(branch.condition).value;
    std::vector<Known> taken;
    for (const Variable variable : assigned) taken.push_back(known_[variable]);
    visit(branch.then);
    for (std::size_t i = 0; i < assigned.size(); ++i) std::swap(taken[i], known_[assigned[i]]);
    visit(branch.otherwise);
    for (std::size_t i = 0; i < assigned.size(); ++i) {
      Known& other = known_[assigned[i]];
      if (other != taken[i]) other = {combine(Formula::Is::choice, nullptr, {condition, taken[i].value, other.value})};
    }
  }

  void visit(const While& loop, const std::vector<Variable>& assigned) {
    forget(assigned);
    visit(loop.test);
    use_whole(loop.condition);
    visit(loop.body);
    forget(assigned);
  }

  void visit(const For& loop, const std::vector<Variable>& assigned) {
    for (const Operand* bound : {&loop.first, &loop.last, &loop.step}) use_whole(*bound);
    const std::vector<Number> between = bounds_of(loop.first, loop.last);
    forget(assigned);
    known_[loop.counter].between = between;
    visit(loop.body);
    forget(assigned);
  }

  void visit(const Instruction& instruction) {
    const Operator* op = instruction.action == Instruction::Action::apply ? instruction.op : nullptr;
    const bool reads_part = op != nullptr && (op->form == Form::index || op == &read_part_operator());
    const bool writes_part = op == &write_part_operator() || op == &add_to_part_operator();
    const bool spares_first = reads_part || writes_part || passes_on(instruction) || (op != nullptr && measures(*op));
    for (const Operand& input : std::span(instruction.inputs).subspan(spares_first ? 1 : 0)) use_whole(input);
    if (reads_part || writes_part) use_part(instruction.inputs[0], &instruction.inputs[reads_part ? 1 : 2]);

    std::vector<Known> results;
    if (instruction.action == Instruction::Action::region) {
      results = results_of(*instruction.region, instruction.inputs);
    } else {
      results.push_back(result_of(instruction, [&](const Operand& input) { return known(input); }));
    }
    results.resize(instruction.outputs.size());
    for (std::size_t i = 0; i < results.size(); ++i) known_[instruction.outputs[i]] = results[i];
  }

  // Arithmetic lands in a region if its operands might be matrices.
  std::vector<Known> results_of(const Region& region, const std::vector<Operand>& inputs) {
    std::vector<Known> own;
    for (const Operand& input : inputs) own.push_back({known(input).value});
    const auto lookup = [&](const Operand& input) { return input.is_constant() ? known(input) : own[input.variable]; };
    for (const Instruction& instruction : region.instructions) own.push_back(result_of(instruction, lookup));
    std::vector<Known> results;
    for (const Variable output : region.outputs) results.push_back(own[output]);
    return results;
  }

  Known result_of(const Instruction& instruction, FunctionRef<Known(const Operand&)> lookup) {
    if (instruction.action == Instruction::Action::copy) return lookup(instruction.inputs[0]);
    if (instruction.action != Instruction::Action::apply) return {};
    if (!measures(*instruction.op) && !is_quick_on_scalars(*instruction.op)) return {};
    std::vector<std::optional<Number>> inputs;
    for (const Operand& input : instruction.inputs) inputs.push_back(lookup(input).value);
    return {combine(Formula::Is::application, instruction.op, inputs),
            passes_on(instruction) ? lookup(instruction.inputs[0]).holds : kNoVariable};
  }

  void use_whole(const Operand& operand) {
    for (const Variable captured : may_hold_[operand.variable]) slices_.of.erase(captured);
  }

  // `bounds` are the first and last row, and the first and last column.
  void use_part(const Operand& target, const Operand* bounds) {
    const Slice slice{bounds_of(bounds[0], bounds[1]), bounds_of(bounds[2], bounds[3])};
    const auto sliced = slices_.of.find(known(target).holds);
    const bool moves = any_moves(slice[0], slices_.formulas) || any_moves(slice[1], slices_.formulas);
    if (sliced == slices_.of.end() || !moves) return use_whole(target);
    if (std::ranges::count(sliced->second, slice) == 0) sliced->second.push_back(slice);
  }

  std::vector<Number> bounds_of(const Operand& first, const Operand& last) {
    std::vector<Number> numbers;
    for (const Operand* operand : {&first, &last}) {
      if (operand->is_constant() && operand->constant.is(Kind::none)) break;
      const Known bound = known(*operand);
      if (!bound.value && bound.between.empty()) return {};
      if (bound.value) numbers.push_back(*bound.value);
      numbers.insert(numbers.end(), bound.between.begin(), bound.between.end());
    }
    return numbers;
  }

  Known known(const Operand& operand) {
    return operand.is_constant() ? Known{add({.is = Formula::Is::operand, .operand = operand})}
                                 : known_[operand.variable];
  }

  std::optional<Number> combine(Formula::Is is, const Operator* op, const std::vector<std::optional<Number>>& inputs) {
    Formula formula{.is = is, .op = op};
    for (const std::optional<Number>& input : inputs) {
      if (!input) return std::nullopt;
      formula.inputs.push_back(*input);
    }
    formula.moves = any_moves(formula.inputs, slices_.formulas);
    return add(std::move(formula));
  }

  Number add(Formula formula) {
    slices_.formulas.push_back(std::move(formula));
    return slices_.formulas.size() - 1;
  }

  void forget(const std::vector<Variable>& variables) {
    for (const Variable variable : variables) {
      if (!steady_.contains(variable)) known_.erase(variable);
    }
  }

  const For& loop_;
  Roles roles_;
  std::set<Variable> steady_;  // the captured variables that keep their values, or at least their shapes
  Slices slices_;
  std::map<Variable, Known> known_;
  std::map<Variable, std::set<Variable>> may_hold_;  // the captured variables, anywhere in the body
};

}  // namespace

bool Slices::move_along(Variable variable, std::size_t dimension) const {
  return std::ranges::all_of(of.at(variable),
                             [&](const Slice& slice) { return any_moves(slice[dimension], formulas); });
}

Slices slices_in(const For& loop) { return Survey(loop).run(); }

}  // namespace fanfold::ir
