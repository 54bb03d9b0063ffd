#include "matrix/sparse/csr.h"

#include <algorithm>
#include <numeric>

#include "matrix/blocks.h"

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
  auto pattern = std::make_shared<Pattern>();
  LargeVector<Index>& starts = pattern->starts;
  starts.resize(matrix.rows() + 1);
  starts[0] = 0;
  for_row_blocks(matrix.rows(), cols, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row)
      starts[row + 1] = cols - std::count(cells + (row * cols), cells + ((row + 1) * cols), 0.0);
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  pattern->columns.resize(starts.back());
  Matrix values = Matrix::uninitialized(starts.back(), 1);
  double* out = values.mutable_data();
  for_row_blocks(matrix.rows(), cols, [&](Index begin, Index end) {
    Index entry = starts[begin];
    for (Index row = begin; row < end; ++row) {
      for (Index col = 0; col < cols; ++col) {
        const double cell = cells[(row * cols) + col];
        if (cell == 0) continue;
        pattern->columns[entry] = static_cast<Column>(col);
        out[entry++] = cell;
      }
    }
  });
  return {std::move(pattern), std::move(values)};
}

}  // namespace fanfold::sparse
