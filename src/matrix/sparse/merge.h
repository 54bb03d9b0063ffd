#pragma once

#include "matrix/cell_loop.h"
#include "matrix/sparse/csr.h"

// Lining up the entries of two sparse matrices of one shape.
namespace fanfold::sparse {

// The non-zero results of `loop` on the cells that either stores, or with `only_common` that both do. `third` points to
// its last operand, a number.
Csr merged(const Csr& a, const Csr& b, bool only_common, CellLoop loop, const double* third);

bool have_equal_patterns(const Csr& a, const Csr& b);

// Entries for the cells that either stores. Their values mean nothing.
Csr united(const Csr& a, const Csr& b);

}  // namespace fanfold::sparse
