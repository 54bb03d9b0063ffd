#pragma once

#include "matrix/matrix.h"

// Moving cells from one matrix to another, on several threads if there are many.
namespace fanfold {

// Copies `rows` rows of `cols` cells. A stride is the distance from one row to the next.
void copy_block(const double* from, Index from_stride, double* to, Index to_stride, Index rows, Index cols);

// A vector keeps its cells.
Matrix transposed(Matrix x);

}  // namespace fanfold
