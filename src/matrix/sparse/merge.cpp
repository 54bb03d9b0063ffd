#include "matrix/sparse/merge.h"

#include <algorithm>
#include <bit>

#include "matrix/scratch.h"
#include "matrix/sparse/builder.h"

namespace fanfold::sparse {
namespace {

double zero_unless(bool condition, double value) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & -static_cast<std::uint64_t>(condition));
}

// Pairs of cells, one from each matrix.
struct Pairs {
  explicit Pairs(Index room) : columns(room), left(room), right(room) {}

  // Which side comes next is a toss-up, so it is decided with no branch.
  template <bool kOnlyCommon>
  void add_row(const Csr& a, const Csr& b, Index row) {
    const Column* a_columns = a.columns();
    const Column* b_columns = b.columns();
    const double* a_values = a.values.data();
    const double* b_values = b.values.data();
    const Index a_end = a.starts()[row + 1];
    const Index b_end = b.starts()[row + 1];
    Index i = a.starts()[row];
    Index j = b.starts()[row];
    Index next = count;
    const auto put = [&](Column column, double from_a, double from_b) {
      columns[next] = column;
      left[next] = from_a;
      right[next] = from_b;
    };
    while (i < a_end && j < b_end) {
      const bool takes_a = a_columns[i] <= b_columns[j];
      const bool takes_b = b_columns[j] <= a_columns[i];
      put(std::min(a_columns[i], b_columns[j]), zero_unless(takes_a, a_values[i]), zero_unless(takes_b, b_values[j]));
      next += static_cast<Index>(!kOnlyCommon || takes_a == takes_b);
      i += static_cast<Index>(takes_a);
      j += static_cast<Index>(takes_b);
    }
    for (; !kOnlyCommon && i < a_end; ++i, ++next) put(a_columns[i], a_values[i], 0);
    for (; !kOnlyCommon && j < b_end; ++j, ++next) put(b_columns[j], 0, b_values[j]);
    count = next;
  }

  Scratch<Column> columns;
  Scratch<double> left;
  Scratch<double> right;
  Index count = 0;
};

void write_ones(const Runs& /*runs*/, double* out, Index count) { std::fill_n(out, count, 1.0); }

}  // namespace

Csr merged(const Csr& a, const Csr& b, bool only_common, CellLoop loop, const double* third) {
  const Index rows = std::ssize(a.pattern->starts) - 1;
  return write_rows(rows, cost_per_row(rows, a.entries() + b.entries()),
                    [&](Index begin, Index end, RowWriter& writer) {
                      Pairs pairs(a.starts()[end] - a.starts()[begin] + b.starts()[end] - b.starts()[begin]);
                      const Scratch<Index> ends(end - begin);
                      for (Index row = begin; row < end; ++row) {
                        only_common ? pairs.add_row<true>(a, b, row) : pairs.add_row<false>(a, b, row);
                        ends[row - begin] = pairs.count;
                      }
                      double* results = pairs.left.data();
                      loop({{{results, 1}, {pairs.right.data(), 1}, {third, 0}}}, results, pairs.count);
                      writer.reserve(pairs.count);
                      Index pair = 0;
                      for (const Index row_end : ends) {
                        for (; pair < row_end; ++pair) writer.add(pairs.columns[pair], results[pair]);
                        writer.end_row();
                      }
                    });
}

bool have_equal_patterns(const Csr& a, const Csr& b) {
  return a.pattern == b.pattern || (a.pattern->columns == b.pattern->columns && a.pattern->starts == b.pattern->starts);
}

Csr united(const Csr& a, const Csr& b) {
  return have_equal_patterns(a, b) ? a : merged(a, b, false, write_ones, nullptr);
}

}  // namespace fanfold::sparse
