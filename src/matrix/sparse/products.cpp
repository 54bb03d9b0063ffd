#include "matrix/sparse/products.h"

#include <algorithm>

#include "base/parallel.h"
#include "matrix/copy.h"
#include "matrix/scratch.h"
#include "matrix/sparse/arrange.h"
#include "matrix/sparse/ranges.h"
#include "matrix/sparse/row_loops.h"
#include "matrix/sparse/storage.h"

namespace fanfold::sparse {
namespace {

using algebra::Transposed;

// Rows of a dense left operand that are multiplied at once.
constexpr Index kBand = 32;

// s %*% d
Matrix times_dense(const Csr& s, const Matrix& d) {
  const Index width = d.cols();
  Matrix result = Matrix::uninitialized(std::ssize(s.pattern->starts) - 1, width);
  double* out = result.mutable_data();
  for_entry_ranges(*s.pattern, 1 + (width / 4), [&](Index begin, Index end) {
    multiply_rows(RowRun::of(s, begin, end), d.data(), width, out + (begin * width));
  });
  return result;
}

// t(s) %*% d
Matrix transposed_times_dense(const Matrix& s, const Matrix& d) {
  const Csr& csr = s.csr();
  const Index width = d.cols();
  Matrix result = Matrix::uninitialized(s.cols(), width);
  sum_layers(*csr.pattern, static_cast<double>(csr.entries()) * static_cast<double>(width),
             std::span(result.mutable_data(), result.size()), [&](Index begin, Index end, double* partial) {
               add_transposed_product(RowRun::of(csr, begin, end), d.data() + (begin * width), width, partial);
             });
  return result;
}

// d %*% t(s), a band of rows at a time, so that neither d nor the result is transposed as a whole.
Matrix dense_times_transposed(const Matrix& d, const Csr& s) {
  const Index inner = d.cols();
  const Index cols = std::ssize(s.pattern->starts) - 1;
  Matrix result = Matrix::uninitialized(d.rows(), cols);
  double* out = result.mutable_data();
  parallel_for((d.rows() + kBand - 1) / kBand, [&](Index number) {
    const Index first = number * kBand;
    const Index height = std::min(kBand, d.rows() - first);
    const Scratch<double> band(inner * height);
    transpose_block(d.data() + (first * inner), inner, band.data(), height, height, inner);
    for_entry_ranges(*s.pattern, 1 + (height / 4), [&](Index begin, Index end) {
      const Scratch<double> piece((end - begin) * height);
      multiply_rows(RowRun::of(s, begin, end), band.data(), height, piece.data());
      transpose_block(piece.data(), height, out + (first * cols) + begin, cols, end - begin, height);
    });
  });
  return result;
}

Matrix sparse_first(const Matrix& s, const Matrix& d, Transposed form) {
  if (form == Transposed::left) return transposed_times_dense(s, d);
  return times_dense(s.csr(), form == Transposed::right ? transposed(d) : d);
}

Matrix dense_first(const Matrix& d, const Matrix& s, Transposed form) {
  if (form == Transposed::right) return dense_times_transposed(d, s.csr());
  if (form == Transposed::left) return transposed(transposed_times_dense(s, d));
  if (d.rows() <= kBand) return transposed(transposed_times_dense(s, transposed(d)));
  return dense_times_transposed(d, transposed_entries(s));
}

Matrix as_sparse(const Matrix& x) { return x.is_sparse() ? x : Matrix::of(x.rows(), x.cols(), compress(x)); }

}  // namespace

Matrix multiply(const Matrix& a, const Matrix& b, Transposed transposed) {
  const Index rows = transposed == Transposed::left ? a.cols() : a.rows();
  const Index cols = transposed == Transposed::right ? b.rows() : b.cols();
  if (a.size() == 0 || b.size() == 0) return zeros(rows, cols);
  if (a.is_sparse() && b.is_sparse()) return multiply_both_sparse(a, b, transposed);

  // Each entry reaches one line of the result. If that leaves a large one nearly empty, it is built sparse.
  const Matrix& dense = a.is_sparse() ? b : a;
  const double cells = static_cast<double>(rows) * static_cast<double>(cols);
  const double reached = a.is_sparse() ? static_cast<double>(a.csr().entries()) * static_cast<double>(cols)
                                       : static_cast<double>(b.csr().entries()) * static_cast<double>(rows);
  constexpr double kFarMore = 32;
  if (cells > kFarMore * std::max(reached, static_cast<double>(dense.size())) && dense.cols() <= kMostColumns &&
      prefers_sparse(rows, cols, static_cast<Index>(std::min(reached, 0x1p62)))) {
    return multiply_both_sparse(as_sparse(a), as_sparse(b), transposed);
  }
  return a.is_sparse() ? sparse_first(a, b, transposed) : dense_first(a, b, transposed);
}

}  // namespace fanfold::sparse
