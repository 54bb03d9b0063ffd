#pragma once

// LAPACK's steps for a large square system, cut into fixed tiles. Threads share those, and a job can stop between them.
namespace fanfold::algebra {

// Up to this size, one call of LAPACK is brief.
inline constexpr int kLargestWholeSystem = 1536;

// As dgetrf, of a matrix whose columns are contiguous. False if a pivot is zero.
bool factor_in_panels(double* cells, int n, int* pivots);

// Replaces `x`, which is n x width, by the solution of L U x = x. The rows of both are contiguous.
void substitute_in_bands(const double* lu, int n, double* x, int width);

}  // namespace fanfold::algebra
