#include "matrix/sparse/arrange.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/parallel.h"
#include "matrix/scratch.h"
#include "matrix/sparse/builder.h"
#include "matrix/sparse/ranges.h"
#include "matrix/sparse/storage.h"

namespace fanfold::sparse {
namespace {

Csr stacked(std::span<const Csr> parts, Index rows, Index entries) {
  auto pattern = std::make_shared<Pattern>(row_starts(rows), LargeVector<Column>(entries));
  Matrix values = Matrix::uninitialized(entries, 1);
  Index* starts = pattern->starts.data();
  for (const Csr& part : parts) {
    const Index offset = *starts;
    Column* columns = pattern->columns.data() + offset;
    double* out = values.mutable_data() + offset;
    for_entry_ranges(*part.pattern, 1, [&](Index begin, Index end) {
      const Index first = part.starts()[begin];
      const Index count = part.starts()[end] - first;
      for (Index row = begin + 1; row <= end; ++row) starts[row] = offset + part.starts()[row];
      std::copy_n(part.columns() + first, count, columns + first);
      std::copy_n(part.values.data() + first, count, out + first);
    });
    starts += part.pattern->starts.size() - 1;
  }
  return {std::move(pattern), std::move(values)};
}

}  // namespace

// A counting sort by column, in which each layer of rows has its own counts.
Csr transposed_entries(const Matrix& x) {
  const Csr& csr = x.csr();
  const Index cols = x.cols();
  const Index* starts = csr.starts();
  const Column* columns = csr.columns();
  const double* values = csr.values.data();
  auto pattern = std::make_shared<Pattern>(row_starts(cols), LargeVector<Column>(csr.entries()));
  // The result does not depend on the layers, so there need be no more of them than threads.
  const Index layers = std::min<Index>(thread_count(), layer_count(static_cast<double>(csr.entries()), cols));
  const Scratch<Index> places(layers * cols);
  const auto first_row = [&](Index layer) { return range_start(*csr.pattern, layer, layers); };
  parallel_for(layers, [&](Index layer) {
    Index* counts = places.data() + (layer * cols);
    std::fill_n(counts, cols, 0);
    const Index last = starts[first_row(layer + 1)];
    for (Index entry = starts[first_row(layer)]; entry < last; ++entry) ++counts[columns[entry]];
  });
  Index total = 0;
  for (Index col = 0; col < cols; ++col) {
    for (Index layer = 0; layer < layers; ++layer) total += std::exchange(places[(layer * cols) + col], total);
    pattern->starts[col + 1] = total;
  }

  Matrix moved = Matrix::uninitialized(csr.entries(), 1);
  parallel_for(layers, [&, out = moved.mutable_data(), out_columns = pattern->columns.data()](Index layer) {
    constexpr Index kAhead = 16;  // nearly every write misses the cache
    Index* next = places.data() + (layer * cols);
    const Index end = first_row(layer + 1);
    const Index last = starts[end];
    for (Index row = first_row(layer); row < end; ++row) {
      const Index row_end = starts[row + 1];
      for (Index entry = starts[row]; entry < row_end; ++entry) {
        const Index soon = next[columns[std::min(entry + kAhead, last - 1)]];
        __builtin_prefetch(out + soon, 1);
        __builtin_prefetch(out_columns + soon, 1);
        const Index place = next[columns[entry]]++;
        out_columns[place] = static_cast<Column>(row);
        out[place] = values[entry];
      }
    }
  });
  return {std::move(pattern), std::move(moved)};
}

Matrix reshaped(const Matrix& x, Index rows, Index cols) {
  const Csr& csr = x.csr();
  if (!prefers_sparse(rows, cols, csr.entries())) {
    Matrix dense = expanded(x);
    dense.reshape(rows, cols);
    return dense;
  }
  // The entries keep their order, so the values are shared.
  auto pattern = std::make_shared<Pattern>(row_starts(rows), LargeVector<Column>(csr.entries()));
  Index* starts = pattern->starts.data();
  Index new_row = 0;
  for (Index row = 0; row < x.rows(); ++row) {
    for (Index entry = csr.starts()[row]; entry < csr.starts()[row + 1]; ++entry) {
      const Index cell = (row * x.cols()) + csr.columns()[entry];
      while (cell >= (new_row + 1) * cols) starts[++new_row] = entry;
      pattern->columns[entry] = static_cast<Column>(cell - (new_row * cols));
    }
  }
  std::fill(starts + new_row + 1, starts + rows + 1, csr.entries());
  return Matrix::of(rows, cols, {std::move(pattern), csr.values});
}

Matrix diagonal_matrix(const Matrix& column) {
  const Index n = column.rows();
  auto pattern = std::make_shared<Pattern>(row_starts(n), LargeVector<Column>(n));
  std::iota(pattern->starts.begin(), pattern->starts.end(), Index{0});
  std::iota(pattern->columns.begin(), pattern->columns.end(), Column{0});
  return Matrix::of(n, n, {std::move(pattern), expanded(column)});
}

Matrix joined(std::span<const Matrix> parts, bool side_by_side, Index rows, Index cols) {
  std::vector<Csr> pieces;
  Index entries = 0;
  for (const Matrix& part : parts) entries += pieces.emplace_back(compress(part)).entries();
  check_room(rows, static_cast<double>(entries));
  if (!side_by_side) return Matrix::of(rows, cols, stacked(pieces, rows, entries));

  const auto length = [&](Index row) {
    Index count = 0;
    for (const Csr& piece : pieces) count += piece.starts()[row + 1] - piece.starts()[row];
    return count;
  };
  const auto fill = [&](Index row, Column* columns, double* values) {
    Index offset = 0;
    for (std::size_t i = 0; i < pieces.size(); offset += parts[i++].cols()) {
      const Column* from_columns = pieces[i].columns();
      const double* from = pieces[i].values.data();
      const Index end = pieces[i].starts()[row + 1];
      for (Index entry = pieces[i].starts()[row]; entry < end; ++entry) {
        *columns++ = static_cast<Column>(offset + from_columns[entry]);
        *values++ = from[entry];
      }
    }
  };
  return Matrix::of(rows, cols, fill_rows(rows, cost_per_row(rows, entries), length, fill));
}

}  // namespace fanfold::sparse
