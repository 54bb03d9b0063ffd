#pragma once

#include <span>

#include "base/function_ref.h"
#include "matrix/sparse/csr.h"
#include "matrix/split/own_rows.h"

// Which matrices are stored as compressed sparse rows. That depends on the data alone, never on threads or memory.
namespace fanfold::sparse {

// A matrix of this many cells is always dense: it lies in cache, and its memory comes from the arena with no malloc.
inline constexpr Index kAlwaysDenseCells = 4096;

// Whether a matrix with so many entries is better off sparse. A small matrix or a column never is.
// Within split::OwnRows it is collective, and judges the whole matrix from each rank's rows and entries.
inline bool prefers_sparse(Index rows, Index cols, Index entries) {
  // An entry, and likewise the start of a row, costs a loop about as much as this many cells in vector registers.
  constexpr double kCellsPerEntry = 5;
  rows = split::all_rows(rows);
  entries = split::total(entries);
  const double cells = static_cast<double>(rows) * static_cast<double>(cols);
  return cells > kAlwaysDenseCells && rows > 0 && rows <= kMostColumns && cols <= kMostColumns &&
         kCellsPerEntry * (static_cast<double>(entries) + static_cast<double>(rows)) <= cells;
}

// A sparse matrix's entries, or a dense one's cells that are not zero.
Index entries_in(const Matrix& matrix);

// The matrix with these entries, in the storage that it prefers. If that is sparse, it shares their pattern.
Matrix stored(Index rows, Index cols, Csr csr);
// The same cells, compressed if few enough are not zero. It counts them, so it is for readers and not for every result.
Matrix compressed_if_sparse(Matrix matrix);
// The same cells, dense. Unlike data(), it uses all threads and leaves no copy behind on `matrix`.
Matrix expanded(Matrix matrix);
// All zeros, in the storage that they prefer.
Matrix zeros(Index rows, Index cols);

// Positions count from 0, and lie inside the matrix.
struct Triple {
  Index row;
  Index col;
  double value;
};

// Both take triples in any order. Here the values given for one cell are added up, in the order given.
Matrix summed_triples(Index rows, Index cols, std::span<const Triple> triples);
// Here the last value counts. If any cell is given twice, `on_repeat` is called once, with the place in `triples` of
// the first to repeat an earlier one. It may throw.
Matrix from_triples(Index rows, Index cols, std::span<const Triple> triples, FunctionRef<void(Index place)> on_repeat);

}  // namespace fanfold::sparse
