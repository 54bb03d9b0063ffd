#pragma once

#include <algorithm>
#include <span>

#include "base/function_ref.h"
#include "matrix/matrix.h"

// How work on a matrix is cut into blocks of rows. The cuts depend on the shape alone, and partial results combine by
// a fixed tree, so results are the same on any number of threads.
namespace fanfold {

inline constexpr Index kBlockCells = Index{1} << 14;

// Rows in one block, for rows that each cost about as much as `row_cells` cells.
inline Index rows_per_block(Index row_cells) {
  constexpr Index kRowMultiple = 32;  // whole vectors at any width
  return std::max<Index>(1, kBlockCells / kRowMultiple / std::max<Index>(1, row_cells)) * kRowMultiple;
}

// rows <= rows_per_block(row_cells), without the division for the small matrices that are asked about most.
inline bool fits_one_block(Index rows, Index row_cells) {
  return rows * row_cells <= kBlockCells / 2 || rows <= rows_per_block(row_cells);
}

// Calls `work` on ranges [begin, end) that cover the rows, on several threads if there are many.
void for_row_blocks(Index rows, Index row_cells, FunctionRef<void(Index begin, Index end)> work);

// `work` overwrites `partial`, which is as long as `result`, with what one block contributes. `combine` folds a later
// partial into an earlier one. With no rows, `work` is called once with an empty range.
void reduce_row_blocks(Index rows, Index row_cells, std::span<double> result,
                       FunctionRef<void(Index begin, Index end, double* partial)> work,
                       FunctionRef<void(double* earlier, const double* later)> combine);

}  // namespace fanfold
