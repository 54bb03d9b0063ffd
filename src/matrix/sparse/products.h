#pragma once

#include "matrix/algebra/algebra.h"

// Products with a sparse operand. The caller has checked the shapes. A zero that is left out adds nothing to a sum,
// even where it would meet a NaN or an infinity.
namespace fanfold::sparse {

// Needs at least one sparse operand.
Matrix multiply(const Matrix& a, const Matrix& b, algebra::Transposed transposed);
// Needs two.
Matrix multiply_both_sparse(const Matrix& a, const Matrix& b, algebra::Transposed transposed);

}  // namespace fanfold::sparse
