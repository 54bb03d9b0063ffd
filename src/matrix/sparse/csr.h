#pragma once

#include <cstdint>
#include <limits>
#include <memory>

#include "base/large_vector.h"
#include "matrix/matrix.h"

namespace fanfold::sparse {

using Column = std::int32_t;
// A wider matrix is never sparse.
inline constexpr Index kMostColumns = std::numeric_limits<Column>::max();

// Which cells are stored: those of row r are entries [starts[r], starts[r + 1]), in rising order of their columns.
struct Pattern {
  LargeVector<Index> starts;
  LargeVector<Column> columns;
};

// Compressed sparse rows. An entry may hold a zero, so that a cell-wise result can share its operand's pattern.
struct Csr {
  [[nodiscard]] Index entries() const { return values.rows(); }
  [[nodiscard]] const Index* starts() const { return pattern->starts.data(); }
  [[nodiscard]] const Column* columns() const { return pattern->columns.data(); }

  std::shared_ptr<const Pattern> pattern;
  Matrix values;  // a dense column, with a cell per entry
};

// Overwrites `cells` with rows [begin, end) in full.
void expand_rows(const Csr& csr, Index cols, Index begin, Index end, double* cells);

// The entries of `matrix`: its own if it is sparse, and otherwise its non-zero cells. Needs at most kMostColumns.
Csr compress(const Matrix& matrix);

}  // namespace fanfold::sparse
