#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/program.h"

namespace fanfold::ir {

// Two accesses that may meet in different iterations.
struct Conflict {
  SourceSpan place;     // of the one that writes
  std::string message;  // names both
};

// Decides for each parallel loop in `body` how its results are merged, and turns the accesses to those that iterations
// share into the operators below. Gives the first conflict in a loop that is to be checked.
// Needs the body of `function` as a front end made it: each temporary is assigned once.
[[nodiscard]] std::optional<Conflict> plan_parfors(const Function& function, Body& body);

// read_part has the operands of index, and its result never shares cells with the target. The other two have those of
// assign_index and no result: the runtime changes the variable that is their first operand.
const Operator& read_part_operator();
const Operator& write_part_operator();
const Operator& add_to_part_operator();

// The rest needs last uses.

// What the body's variables are to the iterations of a parallel loop. Each list is sorted.
struct Roles {
  std::vector<Variable> captured;    // read from outside; results are among them
  std::vector<Variable> fresh;       // the iteration's own, and unset when it starts
  std::vector<Variable> kept;        // those of its own whose latest value is read after the loop
  std::vector<Variable> by_rows;     // captured, and read a row at a time
  std::vector<Variable> by_columns;  // or a column at a time
};
Roles roles_in(const For& loop);

// X[, j] for a variable j.
bool reads_one_column(const Instruction& instruction);

// A line for each decision. None for a plain loop.
std::vector<std::string> describe_parfor(const For& loop, const Function& function);

}  // namespace fanfold::ir
