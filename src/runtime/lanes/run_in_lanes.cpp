#include "runtime/lanes/run_in_lanes.h"

#include <algorithm>

#include "base/control_scope.h"
#include "fanfold/error.h"
#include "matrix/convert.h"

namespace fanfold::runtime {
namespace {

constexpr int kDeepestCalls = 32;

using Values = std::vector<LaneValue>;

// One call. Its methods return false, or nothing, to give up.
class Frame {
 public:
  Frame(const ir::Program& program, LaneOperators& operators, const std::atomic<bool>* cancelled, int depth)
      : program_(program), operators_(operators), cancelled_(cancelled), depth_(depth) {}

  // Replaces the arguments with the results.
  bool call(std::uint32_t callee, Values& values) {
    const ir::Function& function = program_.functions[callee];
    variables_.resize(function.variables.size());
    assign(function.parameters, values);
    if (depth_ > kDeepestCalls || !run(function.body)) return false;
    values.clear();
    for (const ir::Variable result : function.results) values.push_back(variables_[result]);
    return true;
  }

 private:
  bool run(const ir::Body& body) {
    if (cancelled_ != nullptr && cancelled_->load(std::memory_order_relaxed)) return false;
    throw_if_cancelled();
    return std::ranges::all_of(body, [&](const ir::Statement& statement) {
      return std::visit([&](const auto& each) { return this->run(each); }, statement.is);
    });
  }

  bool run(const ir::Instruction& instruction) {
    values_.clear();
    for (const ir::Operand& input : instruction.inputs) values_.push_back(value_of(input));
    switch (instruction.action) {
      case ir::Instruction::Action::copy: break;
      case ir::Instruction::Action::region: return false;
      case ir::Instruction::Action::call:
        if (!Frame(program_, operators_, cancelled_, depth_ + 1).call(instruction.callee, values_)) return false;
        break;
      case ir::Instruction::Action::apply: {
        std::optional<LaneValue> result =
            instruction.op->results == 1 ? operators_.apply(*instruction.op, values_) : std::nullopt;
        if (!result) return false;
        values_.clear();
        values_.push_back(std::move(*result));
      }
    }
    assign(instruction.outputs, values_);
    return true;
  }

  bool run(const ir::If& branch) {
    const std::optional<bool> holds = truth_of(branch.condition);
    return holds && run(*holds ? branch.then : branch.otherwise);
  }

  bool run(const ir::While& loop) {
    while (run(loop.test)) {
      const std::optional<bool> holds = truth_of(loop.condition);
      if (!holds || !*holds) return holds.has_value();
      if (!run(loop.body)) break;
    }
    return false;
  }

  bool run(const ir::For& loop) {
    const LaneValue first = value_of(loop.first);
    const LaneValue last = value_of(loop.last);
    const LaneValue given = value_of(loop.step);
    if (loop.parallel || first.varying || last.varying || given.varying) return false;
    std::int64_t counter = to_integer(first.value, "the loop's start");
    const std::int64_t end = to_integer(last.value, "the loop's end");
    const std::int64_t toward_end = counter <= end ? 1 : -1;
    const std::int64_t step = given.value.is(Kind::none) ? toward_end : to_integer(given.value, "the loop's step");
    while (step > 0 ? counter <= end : counter >= end) {
      variables_[loop.counter] = {Value(counter)};
      if (step == 0 || !run(loop.body) || __builtin_add_overflow(counter, step, &counter)) return false;
    }
    return step != 0;
  }

  [[nodiscard]] LaneValue value_of(const ir::Operand& operand) const {
    return operand.is_constant() ? LaneValue{operand.constant} : variables_[operand.variable];
  }

  [[nodiscard]] std::optional<bool> truth_of(const ir::Operand& operand) const {
    const LaneValue condition = value_of(operand);
    const bool holds = to_boolean(condition.in_lane(0), "the condition");
    const auto agrees = [&](double cell) { return cell == (holds ? 1 : 0); };
    if (condition.varying && !std::ranges::all_of(condition.value.matrix().cells(), agrees)) return std::nullopt;
    return holds;
  }

  void assign(const std::vector<ir::Variable>& variables, Values& values) {
    for (std::size_t at = 0; at < variables.size(); ++at) variables_[variables[at]] = std::move(values[at]);
  }

  const ir::Program& program_;
  LaneOperators& operators_;
  const std::atomic<bool>* cancelled_;
  int depth_;
  Values variables_;
  Values values_;  // of the instruction being run
};

}  // namespace

std::optional<LaneValue> run_in_lanes(const ir::Program& program, std::vector<LaneValue> arguments,
                                      LaneOperators& operators, const std::atomic<bool>* cancelled) try {
  if (!Frame(program, operators, cancelled, 0).call(program.entry, arguments)) return std::nullopt;
  return std::move(arguments.front());
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace fanfold::runtime
