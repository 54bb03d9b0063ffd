#include <map>

#include "ir/passes.h"
#include "ir/walk.h"

namespace fanfold::ir {
namespace {

std::vector<Instruction> coalesced(std::vector<Instruction>& run) {
  // Instruction i reads at time 2i and writes at time 2i + 1.
  std::map<Variable, std::size_t> computed_at;
  std::map<Variable, std::size_t> touched_at;
  std::map<Variable, Variable> renamed;
  std::vector<Instruction> kept;
  for (std::size_t i = 0; i < run.size(); ++i) {
    Instruction& instruction = run[i];
    const bool is_copy = instruction.action == Instruction::Action::copy;
    if (is_copy && instruction.inputs[0].last_use) {
      const auto computed = computed_at.find(instruction.inputs[0].variable);
      const Variable target = instruction.outputs[0];
      if (computed != computed_at.end() && touched_at[target] < computed->second) {
        renamed[computed->first] = target;
        touched_at[target] = (2 * i) + 1;
        continue;
      }
    }
    for (const Operand& input : instruction.inputs) touched_at[input.variable] = 2 * i;
    for (const Variable output : instruction.outputs) {
      touched_at[output] = (2 * i) + 1;
      if (!is_copy) computed_at[output] = (2 * i) + 1;
    }
    kept.push_back(std::move(instruction));
  }

  const auto rename = [&](Variable& variable) {
    if (const auto found = renamed.find(variable); found != renamed.end()) variable = found->second;
  };
  for (Instruction& instruction : kept) {
    for (Operand& input : instruction.inputs) rename(input.variable);
    for (Variable& output : instruction.outputs) rename(output);
  }
  return kept;
}

}  // namespace

void coalesce_copies(Function& function) {
  for_each_body(function.body,
                [](Body& body) { rewrite_runs(body, [](std::vector<Instruction>& run) { return coalesced(run); }); });
}

}  // namespace fanfold::ir
