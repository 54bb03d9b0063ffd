// The product of two sparse matrices. A row of the result is a weighted sum of rows of the right operand.
#include <algorithm>
#include <bit>
#include <vector>

#include "matrix/scratch.h"
#include "matrix/sparse/arrange.h"
#include "matrix/sparse/builder.h"
#include "matrix/sparse/products.h"
#include "matrix/sparse/ranges.h"
#include "matrix/sparse/storage.h"

namespace fanfold::sparse {
namespace {

// A Csr's arrays, with no indirection left.
struct Rows {
  explicit Rows(const Csr& csr)
      : starts(csr.starts()), columns(csr.columns()), values(csr.values.data()), entries(csr.entries()) {}
  [[nodiscard]] Index length(Index row) const { return starts[row + 1] - starts[row]; }

  const Index* starts;
  const Column* columns;
  const double* values;
  Index entries;
};

// Calls `add(column, term)` for every term of one row of a %*% b.
template <class Add>
void for_each_term(Rows a, Rows b, Index row, Add add) {
  constexpr Index kAhead = 8;  // the rows of b come in no order, and each takes two dependent cache misses
  for (Index i = a.starts[row]; i < a.starts[row + 1]; ++i) {
    if (i + (2 * kAhead) < a.entries) {
      __builtin_prefetch(b.starts + a.columns[i + (2 * kAhead)]);
      const Index soon = b.starts[a.columns[i + kAhead]];
      __builtin_prefetch(b.columns + soon);
      __builtin_prefetch(b.values + soon);
    }
    const double factor = a.values[i];
    const Index end = b.starts[a.columns[i] + 1];
    for (Index j = b.starts[a.columns[i]]; j < end; ++j) add(b.columns[j], factor * b.values[j]);
  }
}

// Sums a row's terms in an array of its full width, with a bit for each cell in use.
class SpreadRow {
 public:
  static constexpr Index kWidest = Index{1} << 22;

  explicit SpreadRow(Index cols) : sums_(cols), used_((cols + 63) / 64), words_((used_.size() + 63) / 64) {
    std::ranges::fill(used_, 0);
    std::ranges::fill(words_, 0);
  }

  void add(Column column, double term) {
    std::uint64_t& word = used_[column / 64];
    const std::uint64_t bit = std::uint64_t{1} << (column % 64);
    sums_[column] = (word & bit) != 0 ? sums_[column] + term : term;
    word |= bit;
    words_[column / 64 / 64] |= std::uint64_t{1} << (column / 64 % 64);
  }

  // The two levels of bits give the columns in order, with no sort.
  void move_to(RowWriter& writer) {
    for (Index group = 0; group < words_.size(); ++group) {
      for (std::uint64_t& words = words_[group]; words != 0; words &= words - 1) {
        const Index word = (group * 64) + std::countr_zero(words);
        for (std::uint64_t bits = std::exchange(used_[word], 0); bits != 0; bits &= bits - 1) {
          const Index column = (word * 64) + std::countr_zero(bits);
          writer.add(column, sums_[column]);
        }
      }
    }
  }

 private:
  Scratch<double> sums_;
  Scratch<std::uint64_t> used_;
  Scratch<std::uint64_t> words_;  // a bit for each word of used_ that is not zero
};

// Sums them by sorting, for rows that are too wide to spread out.
class SortedRow {
 public:
  explicit SortedRow(Index /*cols*/) {}

  void add(Column column, double term) { terms_.push_back({column, std::ssize(terms_), term}); }

  void move_to(RowWriter& writer) {
    std::ranges::sort(terms_, {}, [](const Term& term) { return std::pair(term.column, term.place); });
    for (auto term = terms_.begin(); term != terms_.end();) {
      const Column column = term->column;
      double sum = 0;
      for (; term != terms_.end() && term->column == column; ++term) sum += term->value;
      writer.add(column, sum);
    }
    terms_.clear();
  }

 private:
  struct Term {
    Column column;
    Index place;
    double value;
  };
  std::vector<Term> terms_;
};

template <class Row>
Csr sum_rows(Rows a, Rows b, Index rows, Index cols, Index row_cost) {
  return write_rows(rows, row_cost, [=](Index begin, Index end, RowWriter& writer) {
    Row sums(cols);
    for (Index row = begin; row < end; ++row) {
      for_each_term(a, b, row, [&](Column column, double term) { sums.add(column, term); });
      sums.move_to(writer);
      writer.end_row();
    }
  });
}

// What can be told of a product from the lengths of the rows.
struct Forecast {
  double terms = 0;
  double least_entries = 0;
  double most_entries = 0;
  bool only_selects = true;  // no row of the left operand has two entries
};

Forecast forecast(Rows a, Rows b, Index rows, Index cols) {
  Forecast result;
  for (Index row = 0; row < rows; ++row) {
    Index terms = 0;
    Index longest = 0;
    for (Index i = a.starts[row]; i < a.starts[row + 1]; ++i) {
      terms += b.length(a.columns[i]);
      longest = std::max(longest, b.length(a.columns[i]));
    }
    result.terms += static_cast<double>(terms);
    result.least_entries += static_cast<double>(longest);
    result.most_entries += static_cast<double>(std::min(terms, cols));
    result.only_selects &= a.length(row) <= 1;
  }
  return result;
}

Matrix product(const Csr& left, const Csr& right, Index cols) {
  const Rows a(left);
  const Rows b(right);
  const Index rows = std::ssize(left.pattern->starts) - 1;
  const Forecast expected = forecast(a, b, rows, cols);
  const Index row_cost = 2 + static_cast<Index>(2 * expected.terms / static_cast<double>(rows));

  // Terms may well fall on the same few cells, so a large result is never made dense on this guess.
  constexpr double kMostCellsOnAGuess = 1 << 27;
  const double entries = static_cast<double>(split::all_rows(rows)) * static_cast<double>(cols) <= kMostCellsOnAGuess
                             ? expected.most_entries
                             : expected.least_entries;
  if (!prefers_sparse(rows, cols, static_cast<Index>(entries))) {
    Matrix result = Matrix::uninitialized(rows, cols);
    double* out = result.mutable_data();
    for_entry_ranges(*left.pattern, 1 + ((row_cost + cols) * rows / (left.entries() + rows)),
                     [=](Index begin, Index end) {
                       for (Index row = begin; row < end; ++row) {
                         double* sums = out + (row * cols);
                         std::fill_n(sums, cols, 0.0);
                         for_each_term(a, b, row, [=](Column column, double term) { sums[column] += term; });
                       }
                     });
    return result;
  }

  check_room(rows, expected.least_entries);
  if (split::total(expected.only_selects ? 0 : 1) == 0) {
    const auto length = [=](Index row) { return a.length(row) == 0 ? 0 : b.length(a.columns[a.starts[row]]); };
    return stored(rows, cols, fill_rows(rows, row_cost, length, [=](Index row, Column* columns, double* values) {
                    for_each_term(a, b, row, [&](Column column, double term) {
                      *columns++ = column;
                      *values++ = term;
                    });
                  }));
  }
  const auto sum = cols <= SpreadRow::kWidest ? sum_rows<SpreadRow> : sum_rows<SortedRow>;
  return stored(rows, cols, sum(a, b, rows, cols, row_cost));
}

// t(a) %*% b as a sum of the outer products of their rows, which needs no transpose. Of t(a) %*% a, half is mirrored.
Matrix sum_outer_products(const Matrix& left, const Matrix& right, double terms) {
  const Rows a(left.csr());
  const Rows b(right.csr());
  const bool symmetric = &left.csr() == &right.csr();
  const Index cols = right.cols();
  Matrix result = Matrix::uninitialized(left.cols(), cols);
  double* out = result.mutable_data();
  sum_layers(*left.csr().pattern, std::max(left.cols(), cols), terms, std::span(out, result.size()),
             [=](Index begin, Index end, double* partial) {
               for (Index row = begin; row < end; ++row) {
                 const Index b_end = b.starts[row + 1];
                 for (Index i = a.starts[row]; i < a.starts[row + 1]; ++i) {
                   double* sums = partial + (a.columns[i] * cols);
                   const double factor = a.values[i];
                   for (Index j = symmetric ? i : b.starts[row]; j < b_end; ++j)
                     sums[b.columns[j]] += factor * b.values[j];
                 }
               }
             });
  for (Index row = 0; symmetric && row < cols; ++row) {
    for (Index col = 0; col < row; ++col) out[(row * cols) + col] = out[(col * cols) + row];
  }
  return result;
}

Matrix as_sparse(const Matrix& x) { return x.is_sparse() ? x : Matrix::of(x.rows(), x.cols(), compress(x)); }

}  // namespace

std::optional<Matrix> sum_of_outer_products(const Matrix& a, const Matrix& b) {
  // A larger result would miss the cache on every term.
  constexpr double kMostCells = 1 << 21;
  const double cells = static_cast<double>(a.cols()) * static_cast<double>(b.cols());
  if (cells > kMostCells) return std::nullopt;
  const Matrix left = as_sparse(a);
  const Matrix right = as_sparse(b);
  const Rows of_left(left.csr());
  const Rows of_right(right.csr());
  Index own_terms = 0;
  for (Index row = 0; row < left.rows(); ++row) own_terms += of_left.length(row) * of_right.length(row);
  const auto terms = static_cast<double>(split::total(own_terms));
  if (cells > 4 * terms) return std::nullopt;
  return sum_outer_products(left, right, terms);
}

Matrix multiply_both_sparse(const Matrix& a, const Matrix& b, algebra::Transposed transposed) {
  if (!a.is_sparse() || !b.is_sparse()) return multiply_both_sparse(as_sparse(a), as_sparse(b), transposed);
  if (transposed == algebra::Transposed::right) return product(a.csr(), transposed_entries(b), b.rows());
  if (transposed == algebra::Transposed::neither) return product(a.csr(), b.csr(), b.cols());
  std::optional<Matrix> sum = sum_of_outer_products(a, b);
  return sum ? compressed_if_sparse(std::move(*sum)) : product(transposed_entries(a), b.csr(), b.cols());
}

}  // namespace fanfold::sparse
