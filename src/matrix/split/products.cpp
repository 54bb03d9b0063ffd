#include "matrix/split/products.h"

#include <optional>

#include "matrix/algebra/dense_product.h"
#include "matrix/copy.h"
#include "matrix/sparse/arrange.h"
#include "matrix/sparse/products.h"
#include "matrix/sparse/storage.h"
#include "matrix/split/operators.h"
#include "matrix/split/transpose.h"

namespace fanfold::split {
namespace {

using algebra::Transposed;

constexpr std::string_view kName = "%*%";

bool is_one_share(const Matrix& a, const Matrix& b) { return a.is_split() && b.is_split() && &a.share() == &b.share(); }

// Collective.
bool is_mirrored(Ranks& ranks, const Matrix& a, const Matrix& b, Transposed form) {
  if (!algebra::would_mirror(a, b, form)) return false;
  if (!a.is_split() && !b.is_split()) return algebra::have_same_cells(a, b);
  return ranks.sum(algebra::have_same_cells(local_rows(ranks, a), local_rows(ranks, b)) ? 0 : 1) == 0;
}

// This rank's columns of a matrix that is whole, or split by columns.
Matrix local_columns(const Ranks& ranks, const Matrix& a) {
  if (a.is_split()) return a.share().local;
  const RowRange own = ranks.own_rows(a.cols());
  if (a.is_sparse()) {
    const Matrix rows = copied_rows(Matrix::of(a.cols(), a.rows(), sparse::transposed_entries(a)), own);
    return Matrix::of(a.rows(), own.count(), sparse::transposed_entries(rows));
  }
  Matrix part = Matrix::uninitialized(a.rows(), own.count());
  copy_block(a.data() + own.begin, a.cols(), part.mutable_data(), part.cols(), part.rows(), part.cols());
  return part;
}

// Each rank takes its stretch of the inner dimension. Empty if one machine would not sum this product by stripes.
std::optional<Matrix> summed_over_ranks(Ranks& ranks, const Matrix& a, const Matrix& b, Transposed form) {
  const bool is_left = form == Transposed::left;
  if (form == Transposed::right || (!a.is_split() && !b.is_split()) || (!is_left && is_split_by_rows(a)))
    return std::nullopt;
  const bool is_dense = !a.is_sparse() && !b.is_sparse();
  const algebra::DenseProduct dense(a, b, form, is_mirrored(ranks, a, b, form));
  if (!(is_dense ? dense.sums_by_stripes() : sparse::may_sum_by_stripes(a, b, form))) return std::nullopt;

  const Matrix own_a = is_left ? local_rows(ranks, a) : local_columns(ranks, a);
  const Matrix own_b = local_rows(ranks, b);
  const bool builds_sparse = !is_dense && sparse::builds_sparse(a, b, form);
  std::optional<Matrix> sum;
  {
    const OwnRows own(ranks, b.rows());
    if (is_dense) return dense.of(own_a, own_b);
    if (!builds_sparse) return sparse::multiply_with_dense(own_a, own_b, form);
    sum = sparse::sum_of_outer_products(own_a, own_b);
  }
  return sum ? std::optional(sparse::compressed_if_sparse(std::move(*sum))) : std::nullopt;
}

// Each rank takes its rows of `a`, and all of `b`.
Matrix row_by_row(Ranks& ranks, const Matrix& a, const Matrix& b, Transposed form) {
  const Matrix own_a = local_rows(ranks, a);
  const Matrix all_b = gathered(b, kName);
  if (!a.is_sparse() && !b.is_sparse()) {
    const algebra::DenseProduct dense(a, b, form, is_mirrored(ranks, a, b, form));
    return from_local_rows(ranks, a.rows(), dense.rows_of(own_a, all_b, ranks.own_rows(a.rows())));
  }
  const bool builds_sparse = sparse::builds_sparse(a, b, form);
  // Its stripes are those of the whole `b`, so they are no business of the other ranks.
  if (sparse::may_sum_by_stripes(a, b, form))
    return from_local_rows(ranks, a.rows(), sparse::multiply_with_dense(own_a, all_b, form));
  return made_by_rows(&ranks, a.rows(), [&](RowRange /*own*/) {
    return builds_sparse ? sparse::multiply_both_sparse(own_a, all_b, form) : sparse::rows_times(own_a, all_b, form);
  });
}

}  // namespace

Matrix multiply(Ranks& ranks, const Matrix& a, const Matrix& b, Transposed form) {
  const bool has_cells = a.size() > 0 && b.size() > 0;
  if (has_cells) {
    if (std::optional<Matrix> sum = summed_over_ranks(ranks, a, b, form)) return std::move(*sum);
  }
  if (a.is_split() && a.share().by_columns) return multiply(ranks, settled(a), b, form);
  const Index cols = form == Transposed::right ? b.rows() : b.cols();
  const bool rows_are_apart = a.is_sparse() || !b.is_sparse() || !sparse::may_sum_by_stripes(a, b, form);
  if (has_cells && form != Transposed::left && rows_are_apart && (a.is_split() || ranks.splits(a.rows(), cols)))
    return row_by_row(ranks, a, b, form);
  const Matrix all_a = gathered(a, kName);
  return algebra::multiply(all_a, is_one_share(a, b) ? all_a : gathered(b, kName), form);
}

}  // namespace fanfold::split
