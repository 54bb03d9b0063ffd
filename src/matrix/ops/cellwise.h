#pragma once

#include <initializer_list>

#include "base/function_ref.h"
#include "matrix/operator.h"

namespace fanfold::ops {

// For operators that work cell by cell but that the JIT does not know. Applies `cell` to the one to three arguments at
// `positions`, which broadcast as in arithmetic. The result is a double if all are numbers, and otherwise a matrix.
// `cell` may run on any thread, gets 0 for the operands beyond those, and takes about as long as `cost` additions.
Value map_cells(const Arguments& arguments, std::initializer_list<std::size_t> positions, int cost,
                FunctionRef<double(double, double, double)> cell);

// Throws JobError, showing the first offender, unless the number or every cell at argument i `is_valid`.
void require_of_cells(const Arguments& arguments, std::size_t i, std::string_view needed, bool (*is_valid)(double));

}  // namespace fanfold::ops
