#pragma once

#include "matrix/split/split.h"

// A split matrix is transposed in two steps, of which a product such as t(X) %*% y needs only the first.
namespace fanfold::split {

// Of a split matrix, with each rank's cells left where they are: see Share::by_columns.
Matrix transposed_in_place(const Matrix& x);

// Deals a matrix that is split by columns out by rows or, if it has too few of those, gathers it. Collective.
Matrix settled(const Matrix& x);
inline void settle(Value& value) {
  if (value.is(Kind::matrix) && value.matrix().is_split() && value.matrix().share().by_columns)
    value = settled(value.matrix());
}

}  // namespace fanfold::split
