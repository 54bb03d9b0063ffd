#pragma once

#include <span>

#include "base/function_ref.h"
#include "matrix/sparse/csr.h"
#include "matrix/striped_sum.h"

// How work on compressed rows is cut up: by entries rather than by rows, since rows may differ in length by any factor.
// The cuts depend on the pattern alone, so results are the same on any number of threads.
namespace fanfold::sparse {

// The first row of the `number`th of `count` ranges with about as many entries and rows each. `count` gives the end.
Index range_start(const Pattern& pattern, Index number, Index count);

// Calls `work` on ranges [begin, end) that cover the rows. An entry costs about as much as `entry_cells` cells.
void for_entry_ranges(const Pattern& pattern, Index entry_cells, FunctionRef<void(Index begin, Index end)> work);

// Into how many layers of rows `steps` of work may be cut, if each needs a partial result of `partial_size` cells.
Index layer_count(double steps, Index partial_size);

// A sum over the rows of matrices with up to `cols` columns, in so few layers that their partial results stay cheap
// beside the `steps` of work. `work` goes on with a partial result that `start` has set. Within split::OwnRows both are
// collective, and `steps` counts the work of all ranks.
void reduce_layers(const Pattern& pattern, Index cols, double steps, std::span<const Fold> folds, double* result,
                   FunctionRef<void(double* partial)> start,
                   FunctionRef<void(Index begin, Index end, double* partial)> work);
// The same for partial results that start as zeros, and are added.
void sum_layers(const Pattern& pattern, Index cols, double steps, std::span<double> result,
                FunctionRef<void(Index begin, Index end, double* partial)> work);

}  // namespace fanfold::sparse
