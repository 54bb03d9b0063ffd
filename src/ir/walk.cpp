#include "ir/walk.h"

namespace fanfold::ir {
namespace {

// Calls `visit` on each statement, and on those inside it. `AnyBody` is Body or const Body.
template <class AnyBody, class Visit>
void for_each_statement(AnyBody& body, const Visit& visit) {
  for (auto& statement : body) {
    visit(statement);
    if (auto* branch = std::get_if<If>(&statement.is)) {
      for_each_statement(branch->then, visit);
      for_each_statement(branch->otherwise, visit);
    } else if (auto* loop = std::get_if<While>(&statement.is)) {
      for_each_statement(loop->test, visit);
      for_each_statement(loop->body, visit);
    } else if (auto* counted = std::get_if<For>(&statement.is)) {
      for_each_statement(counted->body, visit);
    }
  }
}

}  // namespace

void for_each_body(Body& body, FunctionRef<void(Body&)> visit) {
  for (Statement& statement : body) {
    std::visit(Match{[](Instruction&) {},
                     [&](If& branch) {
                       for_each_body(branch.then, visit);
                       for_each_body(branch.otherwise, visit);
                     },
                     [&](While& loop) {
                       for_each_body(loop.test, visit);
                       for_each_body(loop.body, visit);
                     },
                     [&](For& loop) { for_each_body(loop.body, visit); }},
               statement.is);
  }
  visit(body);
}

void for_each_instruction(const Body& body, FunctionRef<void(const Instruction&)> visit) {
  for_each_statement(body, [&](const Statement& statement) {
    if (const auto* instruction = std::get_if<Instruction>(&statement.is)) visit(*instruction);
  });
}

void for_each_operand(Body& body, FunctionRef<void(Operand&)> visit) {
  for_each_statement(body, [&](Statement& statement) {
    std::visit(Match{[&](Instruction& instruction) {
                       for (Operand& input : instruction.inputs) visit(input);
                     },
                     [&](If& branch) { visit(branch.condition); }, [&](While& loop) { visit(loop.condition); },
                     [&](For& loop) {
                       for (Operand* bound : {&loop.first, &loop.last, &loop.step}) visit(*bound);
                     }},
               statement.is);
  });
}

void for_each_assigned(const Body& body, FunctionRef<void(Variable)> visit) {
  for_each_statement(body, [&](const Statement& statement) {
    if (const auto* instruction = std::get_if<Instruction>(&statement.is)) {
      for (const Variable output : instruction->outputs) visit(output);
    } else if (const auto* loop = std::get_if<For>(&statement.is)) {
      visit(loop->counter);
    }
  });
}

}  // namespace fanfold::ir
