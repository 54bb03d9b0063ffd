#pragma once

#include <optional>

#include "matrix/algebra/algebra.h"

// Products with a sparse operand. The caller has checked the shapes. A zero that is left out adds nothing to a sum,
// even where it would meet a NaN or an infinity.
namespace fanfold::sparse {

// Needs at least one sparse operand.
Matrix multiply(const Matrix& a, const Matrix& b, algebra::Transposed transposed);
// Takes both as sparse.
Matrix multiply_both_sparse(const Matrix& a, const Matrix& b, algebra::Transposed transposed);

// The parts of `multiply`, for ranks to take their own. The first two read only shapes and counts of entries.
bool builds_sparse(const Matrix& a, const Matrix& b, algebra::Transposed transposed);
// Whether the product is a sum over the rows of `b` that may go by stripes.
bool may_sum_by_stripes(const Matrix& a, const Matrix& b, algebra::Transposed transposed);
// One operand is sparse, and the result dense. A sum by stripes may be within split::OwnRows.
Matrix multiply_with_dense(const Matrix& a, const Matrix& b, algebra::Transposed transposed);
// The same for any other product, each row of which comes from that row of `a` alone.
Matrix rows_times(const Matrix& a, const Matrix& b, algebra::Transposed transposed);
// t(a) %*% b of two matrices taken as sparse, if its result is best summed as a dense one.
std::optional<Matrix> sum_of_outer_products(const Matrix& a, const Matrix& b);

}  // namespace fanfold::sparse
