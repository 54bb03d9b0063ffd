#pragma once

#include <span>

#include "fanfold/trace.h"
#include "matrix/operator.h"

// Which operators and kernels appear in a trace, and under what names.
namespace fanfold::runtime {

// Work on scalars never does. Where runs are many and brief, only work on a large matrix does, since two events would
// cost as much as a small kernel.
bool is_worth_tracing(std::span<Value* const> operands, bool runs_are_brief);
// Also those that make a matrix out of scalars, such as `read` and `rand`.
bool is_worth_tracing(const Operator& op, std::span<Value* const> operands, bool runs_are_brief);

const trace::Name& trace_name_of(const Operator& op);

}  // namespace fanfold::runtime
