#pragma once

#include "matrix/algebra/algebra.h"
#include "matrix/split/ranks.h"

namespace fanfold::split {

// algebra::multiply, to the same bits, of operands that may be split. Collective.
Matrix multiply(Ranks& ranks, const Matrix& a, const Matrix& b, algebra::Transposed form);

}  // namespace fanfold::split
