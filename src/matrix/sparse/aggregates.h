#pragma once

#include "matrix/cell_meaning.h"
#include "matrix/matrix.h"

// A number for each row or column of a sparse matrix. The cells that it leaves out count as the zeros that they are.
namespace fanfold::sparse {

Matrix reduce_rows(const Matrix& x, Reduction reduction);
Matrix reduce_columns(const Matrix& x, Reduction reduction);

// The column, from 1, of each row's minimum or maximum. Ties go to the last column, and NaN is skipped.
Matrix row_index(const Matrix& x, Reduction extreme);

// A vector with a 1 for each row, or each column, that holds something other than zero.
Matrix occupied_lines(const Matrix& x, bool by_rows);

}  // namespace fanfold::sparse
