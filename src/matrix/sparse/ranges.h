#pragma once

#include <span>

#include "base/function_ref.h"
#include "matrix/sparse/csr.h"

// How work on compressed rows is cut up: by entries rather than by rows, since rows may differ in length by any factor.
// The cuts depend on the pattern alone, so results are the same on any number of threads.
namespace fanfold::sparse {

// The first row of the `number`th of `count` ranges with about as many entries and rows each. `count` gives the end.
Index range_start(const Pattern& pattern, Index number, Index count);

// Calls `work` on ranges [begin, end) that cover the rows. An entry costs about as much as `entry_cells` cells.
void for_entry_ranges(const Pattern& pattern, Index entry_cells, FunctionRef<void(Index begin, Index end)> work);

// Into how many layers of rows `steps` of work may be cut, if each needs a partial result of `partial_size` cells.
Index layer_count(double steps, Index partial_size);

// Like reduce_row_blocks, with so few layers that their partial results stay cheap beside the `steps` of work.
void reduce_layers(const Pattern& pattern, double steps, std::span<double> result,
                   FunctionRef<void(Index begin, Index end, double* partial)> work,
                   FunctionRef<void(double* earlier, const double* later)> combine);
// The same for sums: `work` adds to a partial result that starts as zeros.
void sum_layers(const Pattern& pattern, double steps, std::span<double> result,
                FunctionRef<void(Index begin, Index end, double* partial)> work);

}  // namespace fanfold::sparse
