#pragma once

#include "ir/program.h"

// No pass changes what a program prints, writes or returns, or whether it fails. If two instructions with no effect
// between them would both fail, either error may be the one reported.
namespace fanfold::ir {

// Runs every pass below, in an order that meets their needs.
void optimize(Program& program);

// Replaces calls of small functions, and of functions called from one place, with their bodies, so that fusion and
// constants reach across them. Empties the functions that are no longer called.
void inline_calls(Program& program);

// Fills in each operand's Facts. Types are certain; steadiness is a forecast, which only speed depends on.
void infer_facts(Program& program);

// Folds constants and the branches that they decide, shares equal subexpressions, and drops type checks that the facts
// show to be idle. Afterwards each run of instructions computes into fresh variables, and ends with the copies that
// update the older ones.
void simplify(Function& function);

// Sets Operand::last_use and Abandoned, which let the runtime free and reuse matrices, and drops unread copies.
void mark_last_uses(Function& function);

// Gathers the matrix algebra of each run into as few regions as its dependencies allow.
// Needs facts, and runs as simplify leaves them.
void form_regions(Function& function);

// Makes instructions write straight into the variables that their results would be copied to. Needs last uses.
void coalesce_copies(Function& function);

}  // namespace fanfold::ir
