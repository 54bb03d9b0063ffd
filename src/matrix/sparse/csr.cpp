#include "matrix/sparse/csr.h"

#include <algorithm>
#include <span>

#include "matrix/sparse/builder.h"

namespace fanfold::sparse {

void expand_rows(const Csr& csr, Index cols, Index begin, Index end, double* cells) {
  const Index* starts = csr.starts();
  const Column* columns = csr.columns();
  const double* values = csr.values.data();
  for (Index row = begin; row < end; ++row, cells += cols) {
    std::fill_n(cells, cols, 0.0);
    for (Index entry = starts[row]; entry < starts[row + 1]; ++entry) cells[columns[entry]] = values[entry];
  }
}

Csr compress(const Matrix& matrix) {
  if (matrix.is_sparse()) return matrix.csr();
  const Index cols = matrix.cols();
  const double* cells = matrix.data();
  const auto row_of = [=](Index row) { return std::span(cells + (row * cols), cols); };
  return fill_rows(
      matrix.rows(), cols, [&](Index row) { return cols - std::ranges::count(row_of(row), 0.0); },
      [&](Index row, Column* columns, double* values) {
        for (Column col = 0; const double cell : row_of(row)) {
          if (cell != 0) {
            *columns++ = col;
            *values++ = cell;
          }
          ++col;
        }
      });
}

}  // namespace fanfold::sparse
