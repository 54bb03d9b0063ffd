#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "ir/evaluate.h"
#include "ir/passes.h"
#include "ir/walk.h"

namespace fanfold::ir {
namespace {

// Doubling a string again and again must not cost the compiler what it would cost the run.
constexpr std::size_t kLongestFoldedString = 1024;

using OperandKey = std::tuple<Variable, Kind, std::int64_t, std::string>;
using Expression = std::tuple<const Operator*, std::size_t, std::vector<OperandKey>>;

Expression expression_of(const Instruction& instruction) {
  std::vector<OperandKey> operands;
  for (const Operand& input : instruction.inputs) {
    const Value& constant = input.constant;
    OperandKey& key = operands.emplace_back(input.variable, constant.kind(), 0, "");
    if (constant.is(Kind::string)) {
      std::get<std::string>(key) = constant.string();
    } else if (constant.is_number()) {
      std::get<std::int64_t>(key) =
          constant.is(Kind::real) ? std::bit_cast<std::int64_t>(constant.real()) : constant.integer();
    }
  }
  return {instruction.op, instruction.outputs.size(), std::move(operands)};
}

bool is_idle_check(const Instruction& instruction) {
  if (instruction.op->form != Form::expect) return false;
  const Type known = instruction.inputs[0].facts.type;
  const auto declared = static_cast<Type>(instruction.inputs[1].constant.integer());
  return known != Type::any &&
         (declared == known || declared == Type::any || (declared == Type::scalar && is_scalar(known)));
}

std::optional<Value> folded(const Instruction& instruction) {
  const Form form = instruction.op->form;
  if (form != Form::cell && form != Form::expect && form != Form::scalar) return std::nullopt;
  if (instruction.op->name == "is_matrix" && instruction.inputs[0].facts.type != Type::any)
    return Value(instruction.inputs[0].facts.type == Type::matrix);
  std::vector<Value> arguments;
  for (const Operand& input : instruction.inputs) {
    if (!input.is_constant()) return std::nullopt;
    arguments.push_back(input.constant);
  }
  std::optional<Value> result = try_evaluate(*instruction.op, std::move(arguments));
  if (!result || !result->is_scalar()) return std::nullopt;
  if (result->is(Kind::string) && result->string().size() > kLongestFoldedString) return std::nullopt;
  return result;
}

class Simplifier {
 public:
  explicit Simplifier(Function& function) : function_(function) {}

  // `body` simplified, with no update left pending.
  void simplify(Body& body) {
    Body simplified;
    append(body, simplified);
    end_run(simplified);
    body = std::move(simplified);
  }

 private:
  void append(Body& body, Body& target) {
    for (Statement& statement : body) {
      if (auto* instruction = std::get_if<Instruction>(&statement.is)) {
        append(*instruction, target);
      } else if (Body* taken = decided_branch(statement)) {
        append(*taken, target);
      } else {
        end_run(target);
        simplify_control(statement);
        target.push_back(std::move(statement));
      }
    }
  }

  Body* decided_branch(Statement& statement) const {
    auto* branch = std::get_if<If>(&statement.is);
    if (branch == nullptr) return nullptr;
    const Operand condition = value_of(branch->condition);
    if (!condition.constant.is_number()) return nullptr;
    return condition.constant.number() != 0 ? &branch->then : &branch->otherwise;
  }

  void simplify_control(Statement& statement) {
    const std::vector<Variable> assigned = assigned_by(statement);
    const auto forget_assigned = [&] {
      for (const Variable variable : assigned) constants_.erase(variable);
    };
    if (auto* branch = std::get_if<If>(&statement.is)) {
      std::map<Variable, Value> before;
      for (const Variable variable : assigned) {
        if (const auto known = constants_.find(variable); known != constants_.end()) before.insert(*known);
      }
      simplify(branch->then);
      forget_assigned();
      constants_.merge(before);
      simplify(branch->otherwise);
    } else if (auto* loop = std::get_if<While>(&statement.is)) {
      forget_assigned();
      simplify(loop->test);
      simplify(loop->body);
    } else {
      forget_assigned();
      simplify(std::get<For>(statement.is).body);
    }
    forget_assigned();
  }

  void append(Instruction& instruction, Body& target) {
    for (Operand& input : instruction.inputs) input = value_of(input);
    const bool applies = instruction.action == Instruction::Action::apply;
    const bool is_pure = applies && instruction.op->effect == Effect::none;
    if (instruction.action == Instruction::Action::copy || (applies && is_idle_check(instruction))) {
      bind(instruction.outputs, {instruction.inputs[0]});
      return;
    }
    if (is_pure) {
      if (std::optional<Value> constant = folded(instruction)) {
        bind(instruction.outputs, {Operand::of(std::move(*constant))});
        return;
      }
      if (const auto earlier = computed_.find(expression_of(instruction)); earlier != computed_.end()) {
        bind(instruction.outputs, earlier->second);
        return;
      }
    }

    const std::vector<Variable> written = instruction.outputs;
    std::vector<Operand> results;
    for (Variable& output : instruction.outputs) {
      output = function_.add_variable(function_.variables[output]);
      results.push_back(Operand::of(output));
    }
    bind(written, results);
    if (is_pure) {
      computed_.emplace(expression_of(instruction), results);
    } else if (!applies || instruction.op->effect == Effect::ordered) {
      // Fusion stops here, so sharing across would store matrices that are cheaper to compute again.
      computed_.clear();
    }
    target.push_back({std::move(instruction)});
  }

  [[nodiscard]] Operand value_of(const Operand& operand) const {
    Operand value = operand;
    if (const auto updated = pending_.find(operand.variable); updated != pending_.end()) {
      value = updated->second;
    } else if (const auto known = constants_.find(operand.variable); known != constants_.end()) {
      value = Operand::of(known->second);
    }
    // Where a branch has been folded, the value that it left has a type that the facts after it do not know.
    const Type source = value.facts.type;
    value.facts = operand.facts;
    if (value.facts.type == Type::any) value.facts.type = source;
    return value;
  }

  void bind(const std::vector<Variable>& variables, const std::vector<Operand>& values) {
    for (std::size_t i = 0; i < variables.size(); ++i) {
      pending_[variables[i]] = values[i];
      // Plans read better when a temporary takes the name of the variable that it ends up in.
      if (!values[i].is_constant() && function_.variables[values[i].variable].empty()) {
        function_.variables[values[i].variable] = function_.variables[variables[i]];
      }
    }
  }

  void end_run(Body& target) {
    const auto copy = [&](Operand from, Variable to) {
      target.push_back({Instruction{.inputs = {std::move(from)}, .outputs = {to}}});
    };
    // The updates happen as if at once, so an old value that is itself being replaced is set aside first.
    for (auto& [variable, value] : pending_) {
      if (value.variable == variable || !pending_.contains(value.variable)) continue;
      const Variable aside = function_.add_variable();
      copy(std::exchange(value, Operand::of(aside)), aside);
    }
    for (const auto& [variable, value] : pending_) {
      if (value.variable != variable) copy(value, variable);
      if (value.is_constant()) {
        constants_[variable] = value.constant;
      } else {
        constants_.erase(variable);
      }
    }
    pending_.clear();
    computed_.clear();
  }

  Function& function_;
  std::map<Variable, Value> constants_;  // as they were when the run began
  std::map<Variable, Operand> pending_;  // the run's assignments, which have not been carried out yet
  std::map<Expression, std::vector<Operand>> computed_;
};

}  // namespace

void simplify(Function& function) { Simplifier(function).simplify(function.body); }

}  // namespace fanfold::ir
