#pragma once

#include "matrix/matrix.h"

namespace fanfold {

// A dense matrix that reads someone else's cells, which must outlive it and its copies. It never writes to them:
// mutable_data() copies them first.
Matrix borrowed_matrix(Index rows, Index cols, const double* cells);

}  // namespace fanfold
