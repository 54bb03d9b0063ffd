#pragma once

#include "matrix/matrix.h"

// The inner loops of linear algebra, on one thread, in the widest vectors that the CPU has.
namespace fanfold::algebra {

// Cell (i, j) is cells[i * row_step + j * col_step], so a transpose is a view with its steps exchanged.
struct View {
  const double* cells;
  Index row_step;
  Index col_step;

  [[nodiscard]] View from(Index row, Index col) const {
    return {cells + (row * row_step) + (col * col_step), row_step, col_step};
  }
  [[nodiscard]] View transposed() const { return {cells, col_step, row_step}; }
};

// out = a * b, where a is rows x inner and b is inner x cols.
struct Product {
  View a;
  View b;
  Index rows;
  Index inner;
  Index cols;
  double* out;
  Index out_row_step;
};

// As weighted sums of b's rows, whose cells must be adjacent.
void multiply_by_rows(const Product& product);
// As dot products: the cells of a's rows and of b's columns must be adjacent.
void multiply_by_dots(const Product& product);

// Householder QR, in place. `cells` holds `width` columns of `height` cells each, one column after another.
// The first `steps` columns become upper triangular, above cells of no meaning, and the rest are multiplied by t(Q).
void triangularize(double* cells, Index height, Index width, Index steps);

}  // namespace fanfold::algebra
