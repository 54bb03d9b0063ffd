#pragma once

#include <span>

#include "base/function_ref.h"
#include "ir/program.h"

// Ways to visit a body, nested statements included, in the order written.
namespace fanfold::ir {

// For std::visit with a lambda per alternative.
template <class... Cases>
struct Match : Cases... {
  using Cases::operator()...;
};

// `body` itself comes last, after the bodies inside it.
void for_each_body(Body& body, FunctionRef<void(Body&)> visit);
void for_each_instruction(const Body& body, FunctionRef<void(const Instruction&)> visit);
void for_each_operand(Body& body, FunctionRef<void(Operand&)> visit);
// Replaces each longest run of instructions in `body` itself with what `rewrite` makes of it.
void rewrite_runs(Body& body, FunctionRef<std::vector<Instruction>(std::vector<Instruction>&)> rewrite);

// The variables that a statement, or any inside it, may assign. Sorted.
std::vector<Variable> assigned_by(const Statement& statement);
std::vector<Variable> assigned_by(std::span<const Statement> statements);

}  // namespace fanfold::ir
