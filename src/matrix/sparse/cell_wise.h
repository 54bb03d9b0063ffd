#pragma once

#include <array>

#include "matrix/cell_loop.h"
#include "matrix/operator.h"

namespace fanfold::sparse {

// A cell-wise operator with at least one sparse operand, whose shapes broadcast to rows x cols. `grids` holds the other
// operands. The result is sparse where the operator gives zero for the cells that are left out, and no operand is left
// with a dense copy.
Matrix cell_wise(const Arguments& arguments, CellLoop loop, const std::array<Grid, 3>& grids, Index rows, Index cols);

}  // namespace fanfold::sparse
