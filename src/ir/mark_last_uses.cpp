#include <map>

#include "ir/passes.h"
#include "ir/variable_set.h"
#include "ir/walk.h"

namespace fanfold::ir {
namespace {

// The variables whose present values may still be read.
using Live = VariableSet;

// A loop is first surveyed for what it reads before writing. Only the second walk, which knows that, changes anything.
enum class Walk : std::uint8_t { survey, mark };

void walk_back(Body& body, Live& live, Walk walk);

void use(const Operand& operand, Live& live) {
  if (!operand.is_constant()) live.insert(operand.variable);
}

Abandoned abandoned_between(const Live& taken, const Live& not_taken) {
  return {.if_taken = not_taken.members_not_in(taken), .if_not = taken.members_not_in(not_taken)};
}

// Returns false for a copy that nothing reads.
bool walk_back(Instruction& instruction, Live& live, Walk walk) {
  const bool is_copy = instruction.action == Instruction::Action::copy;
  if (walk == Walk::mark && is_copy && !live.contains(instruction.outputs[0])) return false;
  for (const Variable output : instruction.outputs) live.erase(output);
  if (walk == Walk::mark) {
    // An operand that is passed twice cannot be moved from.
    std::map<Variable, int> passed;
    for (const Operand& input : instruction.inputs) ++passed[input.variable];
    for (Operand& input : instruction.inputs) {
      input.last_use = !input.is_constant() && !live.contains(input.variable) && passed[input.variable] == 1;
    }
  }
  for (const Operand& input : instruction.inputs) use(input, live);
  return true;
}

void walk_back(If& branch, Live& live, Walk walk) {
  Live otherwise = live;
  walk_back(branch.then, live, walk);
  walk_back(branch.otherwise, otherwise, walk);
  if (walk == Walk::mark) branch.abandoned = abandoned_between(live, otherwise);
  live.merge(otherwise);
  use(branch.condition, live);
}

void walk_back(While& loop, Live& live, Walk walk) {
  const auto walk_iteration = [&](Live at_end, Walk how) {
    walk_back(loop.body, at_end, how);
    if (how == Walk::mark) loop.abandoned = abandoned_between(at_end, live);
    at_end.merge(live);
    use(loop.condition, at_end);
    walk_back(loop.test, at_end, how);
    return at_end;
  };
  Live at_head = walk_iteration({}, Walk::survey);
  live = walk == Walk::mark ? walk_iteration(std::move(at_head), walk) : std::move(at_head);
}

void walk_back(For& loop, Live& live, Walk walk) {
  Live carried;
  walk_back(loop.body, carried, Walk::survey);
  carried.erase(loop.counter);
  if (loop.parallel) {
    for (const Parfor::Result& result : loop.parallel->results) carried.insert(result.variable);
    if (walk == Walk::mark) {
      loop.parallel->live_in = carried.members();
      loop.parallel->live_out = live.members();
    }
  }
  if (walk == Walk::mark) {
    carried.merge(live);
    walk_back(loop.body, carried, walk);
    loop.abandoned = abandoned_between(carried, live);
    std::erase(loop.abandoned.if_taken, loop.counter);
    carried.erase(loop.counter);
  }
  live.merge(carried);
  for (const Operand* bound : {&loop.first, &loop.last, &loop.step}) use(*bound, live);
  if (!loop.parallel) return;
  for (const Parfor::Assumption& assumption : loop.parallel->assumptions) live.insert(assumption.variable);
}

void walk_back(Body& body, Live& live, Walk walk) {
  // Statements that stay are packed toward the end.
  auto kept = body.end();
  for (auto statement = body.end(); statement != body.begin();) {
    --statement;
    const bool stays = std::visit(Match{[&](Instruction& instruction) { return walk_back(instruction, live, walk); },
                                        [&](auto& control) {
                                          walk_back(control, live, walk);
                                          return true;
                                        }},
                                  statement->is);
    if (stays && --kept != statement) *kept = std::move(*statement);
  }
  body.erase(body.begin(), kept);
}

}  // namespace

void mark_last_uses(Function& function) {
  Live live;
  for (const Variable result : function.results) live.insert(result);
  walk_back(function.body, live, Walk::mark);
}

}  // namespace fanfold::ir
