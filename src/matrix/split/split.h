#pragma once

#include <optional>
#include <string_view>

#include "matrix/split/ranks.h"
#include "matrix/value.h"

// A split matrix (Matrix::is_split) has its whole shape on every rank, but only that rank's rows, which
// Ranks::own_rows gives. Asking it for cells is an InternalError. It is sparse on all ranks or on none.
namespace fanfold::split {

// What one rank holds of a split matrix.
class Share {
 public:
  Share(Ranks& all, Matrix own, Index all_entries, bool transposed);
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { ranks.add_held_bytes(-bytes_); }

  Ranks& ranks;
  Matrix local;
  Index entries;  // of a sparse matrix, on all ranks
  // The transpose of a split matrix is left where it is, as columns, until something other than a product needs it.
  bool by_columns;
  std::optional<Matrix> settled;  // from then on

 private:
  Index bytes_;
};

inline bool is_split_by_rows(const Matrix& matrix) { return matrix.is_split() && !matrix.share().by_columns; }
// Also inside lists.
bool holds_split(const Value& value);

// This rank's rows as an ordinary matrix, from row 0: shared if `matrix` is split by rows, and copied if it is whole.
// One that is split by columns must be settled first: see transpose.h.
Matrix local_rows(const Ranks& ranks, const Matrix& matrix);
// A copy of some rows of a whole matrix, in the same storage.
Matrix copied_rows(const Matrix& whole, RowRange rows);

// The rest are collective.

// The matrix of which each rank gives its own rows, all in the same storage. It is whole if it is too small to split.
Matrix from_local_rows(Ranks& ranks, Index rows, Matrix local);
// The same for any consecutive rows: those of each rank follow those of the rank before.
Matrix from_consecutive_rows(Ranks& ranks, const Matrix& part);
// The same, where all know which rows each holds.
Matrix from_held_rows(Ranks& ranks, const Matrix& part, std::span<const RowRange> held);
// Sends each rank r the rows `outgoing[r]` of `part`. Gives the `incoming[r]` rows from each, one below the other.
Matrix exchange_rows(Ranks& ranks, const Matrix& part, std::span<const RowRange> outgoing,
                     std::span<const Index> incoming);
// Gives each rank r the rows `wanted[r]` of a matrix, of which it holds the rows `held[r]`. `part` is this rank's.
Matrix move_rows(Ranks& ranks, const Matrix& part, std::span<const RowRange> held, std::span<const RowRange> wanted);

// The rows of `part` that fall to this rank, if they lie from row `first` on in a matrix of `rows` rows.
Matrix rows_for(Ranks& ranks, const Matrix& part, Index first, Index rows);

// The whole matrix on every rank. Throws a JobError that names `who` and the size if that exceeds the ranks' memory.
// What is not split comes back as it is, with no communication.
Matrix gathered(const Matrix& matrix, std::string_view who);
Value gathered(const Value& value, std::string_view who);
// The same for a matrix, but one that is split is cut off after `rows` rows.
Value gathered_top(const Value& value, Index rows, std::string_view who);

// Splits a matrix that is whole on every rank, if it is large enough. This needs no communication.
void split_if_large(Ranks& ranks, Value& value);

}  // namespace fanfold::split
