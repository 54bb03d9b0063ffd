#include "ir/parfor/accesses.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/walk.h"

namespace fanfold::ir {
namespace {

class Survey {
 public:
  Survey(const Function& function, FunctionRef<bool(const If&)> is_steady)
      : function_(function), is_steady_(is_steady) {}

  std::map<Variable, Uses> of(For& loop) && {
    replace(loop.counter, loop.site.span);
    visit(loop.body);
    return std::move(uses_);
  }

 private:
  // The variables that the iteration has assigned so far.
  struct Set {
    std::set<Variable> surely;
    std::set<Variable> steadily;  // surely, for some outcome of the branches that all iterations take alike
    std::set<Variable> maybe;
  };

  void visit(Body& body) {
    for (Statement& statement : body) std::visit([&](auto& part) { visit(part); }, statement.is);
  }

  void visit(If& branch) {
    use(branch.condition, {.span = branch.site.span});
    ++open_branches_;
    Set other = set_;
    visit(branch.then);
    std::swap(set_, other);
    visit(branch.otherwise);
    --open_branches_;
    std::erase_if(set_.surely, [&](Variable variable) { return !other.surely.contains(variable); });
    if (is_steady_(branch)) {
      set_.steadily.merge(other.steadily);
    } else {
      std::erase_if(set_.steadily, [&](Variable variable) { return !other.steadily.contains(variable); });
    }
    set_.maybe.merge(other.maybe);
  }

  void visit(While& loop) {
    if (open_loops_++ == 0) assigned_in_loops_ = assigned_by(loop.body);
    visit(loop.test);
    use(loop.condition, {.span = loop.site.span});
    std::set<Variable> if_skipped = set_.surely;
    visit(loop.body);
    set_.surely = std::move(if_skipped);
    --open_loops_;
  }

  void visit(For& loop) {
    for (const Operand* bound : {&loop.first, &loop.last, &loop.step}) use(*bound, {.span = loop.site.span});
    const bool runs_at_least_once = loop.step.is_constant() && loop.step.constant.is(Kind::none);
    std::set<Variable> if_skipped = runs_at_least_once ? std::set<Variable>() : set_.surely;
    if (open_loops_++ == 0) assigned_in_loops_ = assigned_by(loop.body);
    replace(loop.counter, loop.site.span);
    if (unchecked_ == nullptr && loop.parallel && !loop.parallel->check) unchecked_ = &loop;
    visit(loop.body);
    if (unchecked_ == &loop) unchecked_ = nullptr;
    --open_loops_;
    if (!runs_at_least_once) set_.surely = std::move(if_skipped);
  }

  void visit(Instruction& instruction) {
    if (only_checks_that_it_is_set(instruction)) {
      stands_for_[instruction.outputs[0]] = original(instruction.inputs[0].variable);
      return;
    }
    const Access first = access_to_first_operand(instruction);
    // Of the steps of x[i] += e, the last speaks for all.
    const bool is_spoken_for = instruction.accumulates && !first.changes();
    for (std::size_t i = is_spoken_for ? 1 : 0; i < instruction.inputs.size(); ++i)
      use(instruction.inputs[i], i == 0 ? first : Access{.span = instruction.site.span});
    if (first.changes()) return;
    for (const Variable output : instruction.outputs) replace(output, instruction.site.span);
  }

  [[nodiscard]] bool only_checks_that_it_is_set(const Instruction& instruction) const {
    return instruction.action == Instruction::Action::apply && instruction.op->form == Form::expect &&
           static_cast<Type>(instruction.inputs[1].constant.integer()) == Type::any &&
           !instruction.inputs[0].is_constant() && !is_named(instruction.outputs[0]);
  }

  [[nodiscard]] Access access_to_first_operand(Instruction& instruction) const {
    Access access{.span = instruction.site.span};
    if (instruction.action != Instruction::Action::apply) return access;
    const Operator& op = *instruction.op;
    if (op.form == Form::row_count || op.form == Form::column_count || op.name == "length" || op.name == "exists") {
      access.does = Access::Does::measure;
    } else if (instruction.accumulates && is_named(instruction.outputs[0])) {
      access.does = Access::Does::add;
    } else if (&op == &assign_index_operator()) {
      access.does = Access::Does::write;
    }
    if (op.form == Form::index || &op == &assign_index_operator()) access.indexing = &instruction;
    return access;
  }

  void use(const Operand& operand, Access access) {
    if (operand.is_constant()) return;
    const Variable variable = original(operand.variable);
    if (!is_named(variable) || set_.surely.contains(variable)) return;
    access.unchecked_in = unchecked_;
    access.is_conditional = open_branches_ > 0;
    access.steadily_set = set_.steadily.contains(variable);
    access.maybe_set = set_.maybe.contains(variable);
    access.maybe_set_by_loop = open_loops_ > 0 && std::ranges::binary_search(assigned_in_loops_, variable);
    uses_[variable].accesses.push_back(std::move(access));
  }

  void replace(Variable variable, const SourceSpan& span) {
    if (!is_named(variable)) return;
    set_.surely.insert(variable);
    set_.steadily.insert(variable);
    set_.maybe.insert(variable);
    if (!uses_[variable].replaced) uses_[variable].replaced = span;
  }

  [[nodiscard]] bool is_named(Variable variable) const { return !function_.variables[variable].empty(); }

  [[nodiscard]] Variable original(Variable variable) const {
    const auto found = stands_for_.find(variable);
    return found == stands_for_.end() ? variable : found->second;
  }

  const Function& function_;
  FunctionRef<bool(const If&)> is_steady_;
  std::map<Variable, Uses> uses_;
  Set set_;
  std::map<Variable, Variable> stands_for_;
  const For* unchecked_ = nullptr;
  int open_branches_ = 0;
  int open_loops_ = 0;
  std::vector<Variable> assigned_in_loops_;  // in those that are open
};

}  // namespace

std::map<Variable, Uses> uses_in(For& loop, const Function& function, FunctionRef<bool(const If&)> is_steady) {
  return Survey(function, is_steady).of(loop);
}

}  // namespace fanfold::ir
