#pragma once

#include "matrix/matrix.h"

// Moving cells from one matrix to another, on several threads if there are many.
namespace fanfold {

// Copies `rows` rows of `cols` cells. A stride is the distance from one row to the next.
void copy_block(const double* from, Index from_stride, double* to, Index to_stride, Index rows, Index cols);

// Overwrites a block of `from`'s shape with its cells, whatever its storage.
void copy_cells(const Matrix& from, double* to, Index to_stride);
// Cell (i, j) of `from` goes to cell (j, i) of `to`.
void transpose_block(const double* from, Index from_stride, double* to, Index to_stride, Index rows, Index cols);

// A dense vector keeps its cells.
Matrix transposed(Matrix x);

}  // namespace fanfold
