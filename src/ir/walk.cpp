#include "ir/walk.h"

#include <algorithm>
#include <span>
#include <utility>

namespace fanfold::ir {
namespace {

// Calls `visit` on each statement, and on those inside it. `AnyBody` may be const.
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

void rewrite_runs(Body& body, FunctionRef<std::vector<Instruction>(std::vector<Instruction>&)> rewrite) {
  Body rewritten;
  std::vector<Instruction> run;
  const auto end_run = [&] {
    for (Instruction& instruction : rewrite(run)) rewritten.push_back({std::move(instruction)});
    run.clear();
  };
  for (Statement& statement : body) {
    if (auto* instruction = std::get_if<Instruction>(&statement.is)) {
      run.push_back(std::move(*instruction));
    } else {
      end_run();
      rewritten.push_back(std::move(statement));
    }
  }
  end_run();
  body = std::move(rewritten);
}

std::vector<Variable> assigned_by(const Statement& statement) { return assigned_by(std::span(&statement, 1)); }

std::vector<Variable> assigned_by(std::span<const Statement> statements) {
  std::vector<Variable> assigned;
  for_each_statement(statements, [&](const Statement& inner) {
    if (const auto* instruction = std::get_if<Instruction>(&inner.is)) {
      assigned.insert(assigned.end(), instruction->outputs.begin(), instruction->outputs.end());
    } else if (const auto* loop = std::get_if<For>(&inner.is)) {
      assigned.push_back(loop->counter);
      if (!loop->parallel) return;
      for (const Parfor::Result& result : loop->parallel->results) assigned.push_back(result.variable);
    }
  });
  std::ranges::sort(assigned);
  assigned.erase(std::ranges::unique(assigned).begin(), assigned.end());
  return assigned;
}

}  // namespace fanfold::ir
