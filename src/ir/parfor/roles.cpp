// What the later passes and the runtime need to know of a parallel loop.
#include <algorithm>
#include <array>
#include <iterator>
#include <set>

#include "base/error.h"
#include "ir/parfor.h"
#include "ir/walk.h"

namespace fanfold::ir {
namespace {

Value read_part(const Arguments& arguments) {
  Value part = operator_of(Form::index).run(arguments);
  // The whole of a matrix is the matrix itself, which is about to change under its other owners.
  if (part.is(Kind::matrix) && !part.matrix().is_sparse() && !part.matrix().is_split())
    static_cast<void>(part.matrix().mutable_data());
  return part;
}

// The effect is that of a draw: they keep their order, and yet fusion reaches across them.
Operator part_operator(std::string_view name, const Operator& like, Value (*run)(const Arguments&)) {
  return {.name = name,
          .parameters = like.parameters,
          .run = run,
          .results = run != nullptr ? 1 : 0,
          .effect = Effect::random,
          .callable = false,
          .on_ranks = like.on_ranks};
}

// Whether it indexes with one variable, which is operand `position`, and nothing else.
bool indexes_only_by(const Instruction& instruction, std::size_t position) {
  if (instruction.action != Instruction::Action::apply || instruction.op->form != Form::index) return false;
  for (std::size_t i = 0; i < instruction.inputs.size(); ++i) {
    const Operand& input = instruction.inputs[i];
    const bool is_left_out = input.is_constant() && input.constant.is(Kind::none);
    if (i == 0 || i == position ? input.is_constant() : !is_left_out) return false;
  }
  return true;
}

std::string tasks_text(const Parfor& parfor) {
  switch (parfor.tasks) {
    case Parfor::Tasks::automatic: return "chosen when the loop starts";
    case Parfor::Tasks::fixed: return text("fixed, of {}", parfor.task_size);
    case Parfor::Tasks::naive: return "naive";
    case Parfor::Tasks::even: return "static";
    case Parfor::Tasks::factoring: return "factoring";
    case Parfor::Tasks::factoring_at_least: return text("factoring, of at least {}", parfor.task_size);
    case Parfor::Tasks::factoring_at_most: return text("factoring, of at most {}", parfor.task_size);
  }
  bug("an unknown task partitioner");
}

}  // namespace

const Operator& read_part_operator() {
  static const Operator op = part_operator("read_part", operator_of(Form::index), read_part);
  return op;
}

const Operator& write_part_operator() {
  static const Operator op = part_operator("write_part", assign_index_operator(), nullptr);
  return op;
}

const Operator& add_to_part_operator() {
  static const Operator op = part_operator("add_to_part", assign_index_operator(), nullptr);
  return op;
}

bool reads_one_column(const Instruction& instruction) { return indexes_only_by(instruction, 3); }

Roles roles_in(const For& loop) {
  const Parfor& parfor = *loop.parallel;
  const std::vector<Variable> assigned = assigned_by(loop.body);
  std::set<Variable> own(assigned.begin(), assigned.end());
  own.insert(loop.counter);
  for (const Parfor::Result& result : parfor.results) own.erase(result.variable);

  Roles roles;
  std::ranges::set_difference(parfor.live_in, own, std::back_inserter(roles.captured));
  std::ranges::set_intersection(parfor.live_in, own, std::back_inserter(roles.fresh));
  std::ranges::set_intersection(parfor.live_out, own, std::back_inserter(roles.kept));

  std::set<Variable> by_rows;
  std::set<Variable> by_columns;
  for_each_instruction(loop.body, [&](const Instruction& instruction) {
    const auto slices_input = [&](std::size_t position) {
      if (!indexes_only_by(instruction, position)) return false;
      const Variable target = instruction.inputs[0].variable;
      return own.contains(instruction.inputs[position].variable) && !std::ranges::binary_search(assigned, target) &&
             std::ranges::binary_search(roles.captured, target);
    };
    if (slices_input(1)) by_rows.insert(instruction.inputs[0].variable);
    if (slices_input(3)) by_columns.insert(instruction.inputs[0].variable);
  });
  if (parfor.partitions_data.value_or(true)) {
    roles.by_rows.assign(by_rows.begin(), by_rows.end());
    roles.by_columns.assign(by_columns.begin(), by_columns.end());
  }
  return roles;
}

std::vector<std::string> describe_parfor(const For& loop, const Function& function) {
  if (!loop.parallel) return {};
  const Parfor& parfor = *loop.parallel;
  if (!parfor.serial_because.empty()) return {"runs serially: " + parfor.serial_because};

  std::vector<std::string> lines{"tasks: " + tasks_text(parfor)};
  if (parfor.workers > 0) lines.push_back(text("workers: at most {}", parfor.workers));
  const auto add = [&](Variable variable, std::string_view decision) {
    lines.push_back(text("{}: {}", function.display_name(variable), decision));
  };
  for (const Parfor::Result& result : parfor.results) {
    constexpr std::array kMerges{"written in place", "merged in iteration order", "summed over blocks of iterations"};
    add(result.variable, kMerges[static_cast<std::size_t>(result.merge)]);
  }
  const Roles roles = roles_in(loop);
  for (const Variable variable : roles.kept) add(variable, "keeps the latest iteration's value");
  for (const Variable variable : roles.by_rows) add(variable, "partitioned by rows, as it is stored");
  for (const Variable variable : roles.by_columns) {
    add(variable, parfor.partitions_data ? "partitioned by columns" : "partitioned by columns, if it is large");
  }
  for (const Parfor::Assumption& assumed : parfor.assumptions) {
    constexpr std::array kClaims{"is a whole number", "is a whole number above 0", "is not empty"};
    lines.push_back(text("runs serially unless {} {}", function.display_name(assumed.variable),
                         kClaims[static_cast<std::size_t>(assumed.is)]));
  }
  if (parfor.assumes_rising) lines.emplace_back("runs serially unless it counts upward");
  return lines;
}

}  // namespace fanfold::ir
