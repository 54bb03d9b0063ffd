#pragma once

#include <span>

#include "fanfold/trace.h"
#include "matrix/operator.h"

// Which operators and kernels appear in a trace, and under what names.
namespace fanfold::runtime {

// Of many brief runs, only one with such an argument shows its steps, since two events cost as much as a small kernel.
bool has_large_matrix(std::span<const Value> arguments);
// Work on scalars is left out, unless it makes a matrix, as `read` and `rand` do.
bool is_worth_tracing(const Operator& op, std::span<Value* const> operands);

const trace::Name& trace_name_of(const Operator& op);

}  // namespace fanfold::runtime
