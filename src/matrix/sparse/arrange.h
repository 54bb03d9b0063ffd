#pragma once

#include <span>

#include "matrix/sparse/csr.h"

// Moving all of a sparse matrix's entries to other places. The caller has checked the shapes.
namespace fanfold::sparse {

// The entries of t(x), however few cells it has. Needs a sparse matrix.
Csr transposed_entries(const Matrix& x);
// The same cells, row by row. Needs a sparse matrix.
Matrix reshaped(const Matrix& x, Index rows, Index cols);

// Both give a sparse matrix, from dense ones too.
Matrix diagonal_matrix(const Matrix& column);
Matrix joined(std::span<const Matrix> parts, bool side_by_side, Index rows, Index cols);

}  // namespace fanfold::sparse
