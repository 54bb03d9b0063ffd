#pragma once

#include <span>

#include "base/function_ref.h"
#include "matrix/cell_meaning.h"
#include "matrix/stripes.h"

// Sums over rows that come out the same on any number of ranks. Within split::OwnRows they are collective: `rows`
// counts this rank's, `work` is given only those, and every rank gets the whole result.
namespace fanfold {

// So many consecutive cells of a partial result, which combine with those of another by `step`.
struct Fold {
  Index size;
  CellOp step = CellOp::add;
};

Index size_of(std::span<const Fold> folds);
void combine_partials(std::span<const Fold> folds, double* earlier, const double* later);

// Neighbouring stripes form a layer, which has one partial result, and the layers combine by a fixed tree.
struct StripedSum {
  static constexpr Index kLayerPerStripe = Index{1} << 62;
  // Takes one stripe. It overwrites `partial` if the stripe is its layer's first, and otherwise goes on with it.
  using Work = FunctionRef<void(RowRange stripe, bool is_first, double* partial)>;

  void run(double* result, Work work) const;

  Index rows;
  std::span<const Fold> folds;
  double steps;  // about the cells that all the work amounts to, which decides only what threads are used
  Index most_layers = kLayerPerStripe;
};

// As reduce_row_blocks, for the rows of a matrix with `cols` columns, and by stripes if it has them.
void reduce_matrix_rows(Index rows, Index cols, Index row_cells, std::span<const Fold> folds, double* result,
                        FunctionRef<void(Index begin, Index end, double* partial)> work);

}  // namespace fanfold
