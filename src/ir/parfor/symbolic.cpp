#include "ir/parfor/symbolic.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/evaluate.h"
#include "ir/print.h"
#include "ir/walk.h"

namespace fanfold::ir {
namespace {

using Origin = SymbolicLoop::Origin;

bool is_left_out(const Operand& operand) { return operand.is_constant() && operand.constant.is(Kind::none); }

bool rounds(const Instruction& instruction) {
  const Operator& op = *instruction.op;
  if (op.form == Form::expect) return static_cast<Type>(instruction.inputs[1].constant.integer()) == Type::integer;
  return op.name == "as.integer" || op.name == "floor" || op.name == "ceil" || op.name == "round";
}

class SymbolicMachine {
 public:
  explicit SymbolicMachine(const Function& function) : function_(function), states_(function.variables.size()) {
    for (const Variable parameter : function.parameters) set(parameter, fresh());
  }

  SymbolicRun run(Body& body) && {
    visit(body);
    return std::move(run_);
  }

 private:
  struct State {
    std::optional<Polynomial> value;
    Origin origin = Origin::none;
  };

  void visit(Body& body) {
    for (Statement& statement : body) {
      std::visit(Match{[&](Instruction& instruction) { visit(instruction); },
                       [&](auto& control) { visit(control, assigned_by(statement)); }},
                 statement.is);
    }
  }

  void visit(If& branch, const std::vector<Variable>& assigned) {
    run_.condition_depths[&branch] = depth_of(value_of(branch.condition));
    std::vector<State> other;
    for (const Variable variable : assigned) other.push_back(states_[variable]);
    visit(branch.then);
    for (std::size_t i = 0; i < assigned.size(); ++i) std::swap(other[i], states_[assigned[i]]);
    visit(branch.otherwise);
    for (std::size_t i = 0; i < assigned.size(); ++i) {
      State& state = states_[assigned[i]];
      if (state.value != other[i].value) state.value.reset();
      state.origin = std::max(state.origin, other[i].origin);
    }
  }

  void visit(While& loop, const std::vector<Variable>& assigned) {
    visit_loop(assigned, [&] {
      visit(loop.test);
      visit(loop.body);
    });
  }

  void visit(For& loop, const std::vector<Variable>& assigned) {
    Counting counting{value_of(loop.first), value_of(loop.last)};
    if (!is_left_out(loop.step)) counting.step = value_of(loop.step);
    SymbolicLoop parallel{.loop = &loop};
    if (loop.parallel) {
      name_unknowns();
      for (Variable variable = 0; variable < states_.size(); ++variable) {
        const State& state = states_[variable];
        if (state.value && !state.value->constant()) parallel.holders.emplace(*state.value, variable);
      }
      for (const Variable variable : assigned) parallel.origins[variable] = states_[variable].origin;
      ++parallel_depth_;
    }
    visit_loop(assigned, [&] {
      parallel.counter = static_cast<Symbol>(run_.symbols.size());
      set(loop.counter, fresh({.depth = depth_, .is_whole = true, .counts = std::move(counting)}));
      visit(loop.body);
    });
    if (!loop.parallel) return;
    --parallel_depth_;
    for (const auto& [variable, before] : parallel.origins)
      states_[variable].origin = std::max(before, Origin::parallel_loop);
    run_.parallel_loops.push_back(std::move(parallel));
  }

  // What the loop assigns is unknown at its head, and after it.
  void visit_loop(const std::vector<Variable>& assigned, FunctionRef<void()> iteration) {
    const auto forget = [&] {
      for (const Variable variable : assigned) states_[variable].value.reset();
    };
    name_unknowns();
    ++depth_;
    forget();
    iteration();
    --depth_;
    forget();
  }

  // Before a loop, so that the variables which it only reads do not seem to change in it.
  void name_unknowns() {
    for (State& state : states_) {
      if (!state.value && state.origin != Origin::none) state.value = fresh();
    }
  }

  void visit(const Instruction& instruction) {
    const bool applies = instruction.action == Instruction::Action::apply;
    if (applies && parallel_depth_ > 0) {
      if (instruction.op->form == Form::index) record_extents(instruction, 1);
      if (instruction.op == &assign_index_operator()) record_extents(instruction, 2);
    }
    if (instruction.action == Instruction::Action::copy) {
      set(instruction.outputs[0], value_of(instruction.inputs[0]));
    } else if (applies && instruction.op->effect == Effect::none && instruction.op->results == 1 &&
               !instruction.outputs.empty()) {
      set(instruction.outputs[0], result_of(instruction));
    } else {
      for (const Variable output : instruction.outputs) set(output, fresh());
    }
  }

  void record_extents(const Instruction& instruction, std::size_t first_bound) {
    for (std::size_t dimension = 0; dimension < 2; ++dimension) {
      const Operand& first = instruction.inputs[first_bound + (2 * dimension)];
      const Operand& last = instruction.inputs[first_bound + (2 * dimension) + 1];
      std::optional<Extent>& extent = run_.extents[&instruction][dimension];
      if (!is_left_out(first)) extent = {value_of(first), value_of(is_left_out(last) ? first : last)};
    }
  }

  Polynomial result_of(const Instruction& instruction) {
    const Operator& op = *instruction.op;
    std::vector<Polynomial> operands;
    for (const Operand& input : instruction.inputs) operands.push_back(value_of(input));
    if (std::optional<Polynomial> exact = computed(instruction, operands); exact && !exact->is_lost()) return *exact;

    const bool is_size = op.form == Form::row_count || op.form == Form::column_count;
    SymbolFacts facts{.is_whole = is_size || rounds(instruction) || op.name == "length" || op.name == "%/%"};
    for (const Polynomial& operand : operands) facts.depth = std::max(facts.depth, depth_of(operand));
    if (is_size) facts.size_of = operands[0];
    if (op.form == Form::cell && (op.cell == CellOp::min || op.cell == CellOp::max)) {
      // As in min(i * b, n), which cuts the last block short.
      const Polynomial& moving = operands[depth_of(operands[1]) > depth_of(operands[0]) ? 1 : 0];
      (op.cell == CellOp::min ? facts.at_most : facts.at_least) = moving;
    }
    const auto [known, is_new] = results_.try_emplace({&op, std::move(operands)});
    if (is_new) known->second = fresh(std::move(facts));
    return known->second;
  }

  // Symbols are taken to be whole numbers. A proof that relies on one says so.
  [[nodiscard]] std::optional<Polynomial> computed(const Instruction& instruction,
                                                   const std::vector<Polynomial>& operands) const {
    const Operator& op = *instruction.op;
    if (rounds(instruction)) {
      const auto counts = [&](Symbol symbol) { return run_.symbols[symbol].counts.has_value(); };
      const bool is_idle = operands[0].constant() || std::ranges::any_of(operands[0].symbols(), counts);
      return is_idle ? std::optional(operands[0]) : std::nullopt;
    }
    if (op.name == "as.double" ||
        (op.form == Form::expect && static_cast<Type>(instruction.inputs[1].constant.integer()) == Type::any)) {
      return operands[0];
    }
    if (op.form != Form::cell) return std::nullopt;
    switch (op.cell) {
      case CellOp::add: return operands[0] + operands[1];
      case CellOp::subtract: return operands[0] - operands[1];
      case CellOp::multiply: return operands[0] * operands[1];
      case CellOp::negate: return -operands[0];
      default: break;
    }
    std::vector<Value> numbers;
    for (const Polynomial& operand : operands) {
      if (!operand.constant()) return std::nullopt;
      numbers.emplace_back(*operand.constant());
    }
    return whole_number(try_evaluate(op, std::move(numbers)).value_or(Value()));
  }

  static std::optional<Polynomial> whole_number(const Value& value) {
    if (!value.is_number() || !(std::fabs(value.number()) < 0x1p48) || value.number() != std::trunc(value.number()))
      return std::nullopt;
    return Polynomial(static_cast<std::int64_t>(value.number()));
  }

  Polynomial value_of(const Operand& operand) {
    if (!operand.is_constant()) {
      std::optional<Polynomial>& value = states_[operand.variable].value;
      if (!value) value = fresh();
      return *value;
    }
    if (std::optional<Polynomial> whole = whole_number(operand.constant)) return *whole;
    const auto [known, is_new] = constants_.try_emplace(constant_text(operand.constant));
    if (is_new) known->second = fresh({});
    return known->second;
  }

  void set(Variable variable, Polynomial value) {
    // After b = n - k, it is b whose sign is known when the loop starts, and not that of n or k.
    if (parallel_depth_ == 0 && value.terms().size() > 1 && !function_.variables[variable].empty()) value = fresh();
    states_[variable] = {std::move(value), Origin::plain};
  }

  [[nodiscard]] int depth_of(const Polynomial& value) const {
    int depth = 0;
    for (const Symbol symbol : value.symbols()) depth = std::max(depth, run_.symbols[symbol].depth);
    return depth;
  }

  Polynomial fresh() { return fresh({.depth = depth_}); }
  Polynomial fresh(SymbolFacts facts) {
    run_.symbols.push_back(std::move(facts));
    return Polynomial::of(static_cast<Symbol>(run_.symbols.size() - 1));
  }

  const Function& function_;
  SymbolicRun run_;
  std::vector<State> states_;  // by variable
  std::map<std::pair<const Operator*, std::vector<Polynomial>>, Polynomial> results_;
  std::map<std::string, Polynomial> constants_;  // those that are not whole numbers
  int depth_ = 0;
  int parallel_depth_ = 0;
};

}  // namespace

SymbolicRun run_symbolically(const Function& function, Body& body) { return SymbolicMachine(function).run(body); }

}  // namespace fanfold::ir
