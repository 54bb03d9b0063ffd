#pragma once

#include "matrix/sparse/csr.h"

// The inner loops of products with a run of sparse rows, on one thread, in the widest vectors that the CPU has.
// Dense operands are row-major with `width` columns. Those that have a row per sparse row start at row `begin`.
namespace fanfold::sparse {

// Rows [begin, end) of a pattern, and a value for each of their entries, from the first.
struct RowRun {
  static RowRun of(const Csr& csr, Index begin, Index end) {
    return {csr.starts(), csr.columns(), csr.values.data() + csr.starts()[begin], begin, end};
  }
  [[nodiscard]] Index entries() const { return starts[end] - starts[begin]; }

  const Index* starts;
  const Column* columns;
  const double* values;
  Index begin;
  Index end;
};

// out = rows %*% right
void multiply_rows(const RowRun& rows, const double* right, Index width, double* out);

// out += t(rows) %*% right
void add_transposed_product(const RowRun& rows, const double* right, Index width, double* out);

// The cells of left %*% t(right) at the entries of `rows`, whose values are not read.
void sample_product(const RowRun& rows, const double* left, const double* right, Index width, double* out);

}  // namespace fanfold::sparse
