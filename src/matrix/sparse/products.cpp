#include "matrix/sparse/products.h"

#include <algorithm>
#include <array>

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
  sum_layers(*csr.pattern, std::max(s.cols(), width),
             static_cast<double>(split::total(csr.entries())) * static_cast<double>(width),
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

// s %*% d, where s has few rows and d many.
Matrix wide_times_dense(const Matrix& s, const Matrix& d) {
  const Csr& csr = s.csr();
  const Index width = d.cols();
  Matrix result = Matrix::uninitialized(s.rows(), width);
  const Fold sum{result.size()};
  const StripedSum stripes{d.rows(), {&sum, 1}, static_cast<double>(csr.entries()) * static_cast<double>(width)};
  stripes.run(result.mutable_data(), [&](RowRange stripe, bool /*is_first*/, double* partial) {
    for (Index row = 0; row < s.rows(); ++row) {
      const auto entry_from = [&](Index col) {
        return std::lower_bound(csr.columns() + csr.starts()[row], csr.columns() + csr.starts()[row + 1], col) -
               csr.columns();
      };
      const std::array<Index, 2> run{entry_from(stripe.begin), entry_from(stripe.end)};
      multiply_rows({run.data(), csr.columns(), csr.values.data() + run[0], 0, 1}, d.data(), width,
                    partial + (row * width));
    }
  });
  return result;
}

}  // namespace

bool builds_sparse(const Matrix& a, const Matrix& b, Transposed transposed) {
  if (a.is_sparse() && b.is_sparse()) return true;
  // Each entry reaches one line of the result. If that leaves a large one nearly empty, it is built sparse.
  const Index rows = transposed == Transposed::left ? a.cols() : a.rows();
  const Index cols = transposed == Transposed::right ? b.rows() : b.cols();
  const Matrix& dense = a.is_sparse() ? b : a;
  const double cells = static_cast<double>(rows) * static_cast<double>(cols);
  const double reached = a.is_sparse() ? static_cast<double>(a.entries()) * static_cast<double>(cols)
                                       : static_cast<double>(b.entries()) * static_cast<double>(rows);
  constexpr double kFarMore = 32;
  return cells > kFarMore * std::max(reached, static_cast<double>(dense.size())) && dense.cols() <= kMostColumns &&
         prefers_sparse(rows, cols, static_cast<Index>(std::min(reached, 0x1p62)));
}

bool may_sum_by_stripes(const Matrix& a, const Matrix& b, Transposed transposed) {
  if (transposed != Transposed::neither) return transposed == Transposed::left;
  if (builds_sparse(a, b, transposed)) return false;
  // A stripe must hold enough entries of each row to pay for finding them.
  constexpr Index kLeastRowEntries = 2048;
  if (!a.is_sparse()) return a.rows() <= kBand;
  return a.rows() <= 8 * kBand && a.entries() >= kLeastRowEntries * a.rows() &&
         Stripes::apply_to(b.rows(), std::max(a.rows(), b.cols()));
}

Matrix multiply_with_dense(const Matrix& a, const Matrix& b, Transposed transposed) {
  if (transposed == Transposed::left)
    return a.is_sparse() ? transposed_times_dense(a, b) : fanfold::transposed(transposed_times_dense(b, a));
  return a.is_sparse() ? wide_times_dense(a, b)
                       : fanfold::transposed(transposed_times_dense(b, fanfold::transposed(a)));
}

Matrix rows_times(const Matrix& a, const Matrix& b, Transposed transposed) {
  const bool is_right = transposed == Transposed::right;
  if (a.is_sparse()) return times_dense(a.csr(), is_right ? fanfold::transposed(b) : b);
  return dense_times_transposed(a, is_right ? b.csr() : transposed_entries(b));
}

Matrix multiply(const Matrix& a, const Matrix& b, Transposed transposed) {
  if (a.size() == 0 || b.size() == 0)
    return zeros(transposed == Transposed::left ? a.cols() : a.rows(),
                 transposed == Transposed::right ? b.rows() : b.cols());
  if (builds_sparse(a, b, transposed)) return multiply_both_sparse(a, b, transposed);
  return may_sum_by_stripes(a, b, transposed) ? multiply_with_dense(a, b, transposed) : rows_times(a, b, transposed);
}

}  // namespace fanfold::sparse
