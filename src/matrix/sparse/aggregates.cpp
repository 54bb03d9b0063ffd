#include "matrix/sparse/aggregates.h"

#include <algorithm>
#include <array>

#include "matrix/fold.h"
#include "matrix/scratch.h"
#include "matrix/sparse/ranges.h"
#include "matrix/split/own_rows.h"

namespace fanfold::sparse {
namespace {

using folding::finish, folding::fold, folding::step;

template <class OfRow>
Matrix per_row(const Matrix& x, OfRow of_row) {
  const Csr& csr = x.csr();
  Matrix result = Matrix::uninitialized(x.rows(), 1);
  double* out = result.mutable_data();
  for_entry_ranges(
      *csr.pattern, 1,
      [=, starts = csr.starts(), columns = csr.columns(), values = csr.values.data()](Index begin, Index end) {
        for (Index row = begin; row < end; ++row) {
          out[row] = of_row(columns + starts[row], values + starts[row], starts[row + 1] - starts[row]);
        }
      });
  return result;
}

template <Reduction reduction>
Matrix fold_rows(const Matrix& x) {
  return per_row(x, [cols = x.cols()](const Column* /*columns*/, const double* values, Index count) {
    const double folded = fold<reduction>(values, count);
    return finish<reduction>(count < cols ? step<reduction>(folded, 0) : folded, cols);
  });
}

Matrix column_sums(const Matrix& x) {
  const Csr& csr = x.csr();
  Matrix result = Matrix::uninitialized(1, x.cols());
  sum_layers(*csr.pattern, x.cols(), static_cast<double>(split::total(csr.entries())),
             std::span(result.mutable_data(), x.cols()),
             [&csr, columns = csr.columns(), values = csr.values.data()](Index begin, Index end, double* sums) {
               const Index last = csr.starts()[end];
               for (Index entry = csr.starts()[begin]; entry < last; ++entry) sums[columns[entry]] += values[entry];
             });
  return result;
}

// Each column's extreme is kept beside a count of its entries, which tells whether it also holds a zero.
template <Reduction extreme>
Matrix column_extremes(const Matrix& x) {
  const Csr& csr = x.csr();
  const Index cols = x.cols();
  const Scratch<double> totals(2 * cols);
  const auto start = [&](double* partial) {
    std::fill_n(partial, cols, reduction_identity(extreme));
    std::fill_n(partial + cols, cols, 0);
  };
  const auto add = [&, columns = csr.columns(), values = csr.values.data()](Index begin, Index end, double* partial) {
    for (Index entry = csr.starts()[begin]; entry < csr.starts()[end]; ++entry) {
      double* cell = partial + columns[entry];
      *cell = step<extreme>(*cell, values[entry]);
      ++cell[cols];
    }
  };
  const std::array folds{Fold{cols, reduction_step(extreme)}, Fold{cols}};
  reduce_layers(*csr.pattern, cols, static_cast<double>(split::total(csr.entries())), folds, totals.data(), start, add);
  Matrix result = Matrix::uninitialized(1, cols);
  double* out = result.mutable_data();
  for (Index col = 0; col < cols; ++col) {
    const bool is_full = totals[cols + col] == static_cast<double>(split::all_rows(x.rows()));
    out[col] = is_full ? totals[col] : step<extreme>(totals[col], 0);
  }
  return result;
}

}  // namespace

Matrix reduce_rows(const Matrix& x, Reduction reduction) {
  if (reduction == Reduction::min) return fold_rows<Reduction::min>(x);
  if (reduction == Reduction::max) return fold_rows<Reduction::max>(x);
  return reduction == Reduction::sum ? fold_rows<Reduction::sum>(x) : fold_rows<Reduction::mean>(x);
}

Matrix reduce_columns(const Matrix& x, Reduction reduction) {
  if (reduction == Reduction::min) return column_extremes<Reduction::min>(x);
  if (reduction == Reduction::max) return column_extremes<Reduction::max>(x);
  Matrix sums = column_sums(x);
  if (reduction == Reduction::mean) {
    for (double& sum : std::span(sums.mutable_data(), x.cols()))
      sum = finish<Reduction::mean>(sum, split::all_rows(x.rows()));
  }
  return sums;
}

Matrix row_index(const Matrix& x, Reduction extreme) {
  const double sign = extreme == Reduction::max ? 1 : -1;
  return per_row(x, [sign, cols = x.cols()](const Column* columns, const double* values, Index count) {
    double best = reduction_identity(Reduction::max);
    Index position = 0;
    for (Index i = 0; i < count; ++i) {
      if (sign * values[i] >= best) {
        best = sign * values[i];
        position = columns[i];
      }
    }
    if (best > 0 || count == cols) return static_cast<double>(position + 1);
    Index last_gap = cols - 1;
    for (Index i = count - 1; i >= 0 && columns[i] == last_gap; --i) --last_gap;
    return static_cast<double>((best == 0 ? std::max(position, last_gap) : last_gap) + 1);
  });
}

Matrix occupied_lines(const Matrix& x, bool by_rows) {
  if (by_rows) {
    return per_row(x, [](const Column* /*columns*/, const double* values, Index count) {
      return std::any_of(values, values + count, [](double value) { return value != 0; }) ? 1.0 : 0.0;
    });
  }
  const Csr& csr = x.csr();
  const double* values = csr.values.data();
  Matrix occupied = Matrix::filled(x.cols(), 1, 0);
  double* out = occupied.mutable_data();
  for (Index entry = 0; entry < csr.entries(); ++entry) {
    if (values[entry] != 0) out[csr.columns()[entry]] = 1;
  }
  return occupied;
}

}  // namespace fanfold::sparse
