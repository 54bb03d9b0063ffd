#pragma once

#include <cstdint>

#include "matrix/matrix.h"

// Dense linear algebra. The caller has checked the shapes. Small problems use no malloc, lock or library; large ones
// are cut up by their shape alone, so results are the same on any number of threads.
namespace fanfold::algebra {

enum class Transposed : std::uint8_t { neither, left, right };

// Skips no zero of a dense operand, so NaN and infinities spread as IEEE 754 says.
Matrix multiply(const Matrix& a, const Matrix& b, Transposed transposed = Transposed::neither);

// Both solve a * x = b. Each throws JobError if only rounding error tells `a` from a singular matrix, and gives NaN if
// `a` holds NaN or an infinity.
// `a` is square. The scale of its rows and columns has no bearing on whether it counts as singular.
Matrix solve_square(const Matrix& a, const Matrix& b);
// `a` has more rows than columns. The scale of its columns has no bearing on whether it counts as singular.
Matrix solve_least_squares(const Matrix& a, const Matrix& b);

struct Eigensystem {
  Matrix values;   // a column, in rising order
  Matrix vectors;  // one per column
};
// Throws JobError if the square matrix `a` is not symmetric. Gives NaN if it holds NaN or an infinity.
Eigensystem symmetric_eigensystem(const Matrix& a);

}  // namespace fanfold::algebra
