#include "matrix/sparse/storage.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <vector>

#include "matrix/blocks.h"
#include "matrix/sparse/builder.h"

namespace fanfold::sparse {
namespace {

// `first_repeat` is the number of triples if there is none.
struct Assembled {
  Matrix matrix;
  Index first_repeat;
};

template <bool kSums>
Assembled assemble_dense(Index rows, Index cols, std::span<const Triple> triples) {
  Assembled result{Matrix::filled(rows, cols, 0), std::ssize(triples)};
  double* cells = result.matrix.mutable_data();
  std::vector<bool> seen(kSums ? 0 : result.matrix.size());
  for (Index place = 0; place < std::ssize(triples); ++place) {
    const auto [row, col, value] = triples[place];
    const Index cell = (row * cols) + col;
    if constexpr (kSums) {
      cells[cell] += value;
    } else {
      if (seen[cell]) result.first_repeat = std::min(result.first_repeat, place);
      seen[cell] = true;
      cells[cell] = value;
    }
  }
  return result;
}

// Needs the triples in order, with no cell twice.
Csr copy_in_order(Index rows, std::span<const Triple> triples) {
  const Index count = std::ssize(triples);
  auto pattern = std::make_shared<Pattern>(row_starts(rows), LargeVector<Column>(count));
  Matrix values = Matrix::uninitialized(count, 1);
  double* out = values.mutable_data();
  Index* starts = pattern->starts.data();
  for_row_blocks(count, 4, [&](Index begin, Index end) {
    Index row = begin == 0 ? 0 : triples[begin - 1].row;
    for (Index entry = begin; entry < end; ++entry) {
      while (row < triples[entry].row) starts[++row] = entry;
      pattern->columns[entry] = static_cast<Column>(triples[entry].col);
      out[entry] = triples[entry].value;
    }
  });
  std::fill(starts + (count == 0 ? 0 : triples.back().row) + 1, starts + rows + 1, count);
  return {std::move(pattern), std::move(values)};
}

template <bool kSums>
Assembled assemble(Index rows, Index cols, std::span<const Triple> triples) {
  const Index count = std::ssize(triples);
  if (!prefers_sparse(rows, cols, count)) return assemble_dense<kSums>(rows, cols, triples);
  const auto out_of_order = [](const Triple& a, const Triple& b) {
    return a.row != b.row ? a.row > b.row : a.col >= b.col;
  };
  if (std::ranges::adjacent_find(triples, out_of_order) == triples.end()) {
    return {Matrix::of(rows, cols, copy_in_order(rows, triples)), count};
  }

  // A counting sort by row. Filling moves each row's start up to its end.
  LargeVector<Index> ends = row_starts(rows);
  std::ranges::fill(ends, 0);
  for (const Triple& triple : triples) ++ends[triple.row + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  LargeVector<Index> places(count);
  for (Index place = 0; place < count; ++place) places[ends[triples[place].row]++] = place;

  std::atomic<Index> first_repeat = count;
  const auto note_repeat = [&](Index place) {
    Index known = first_repeat.load();
    while (place < known && !first_repeat.compare_exchange_weak(known, place)) {
    }
  };
  const auto by_column = [&](Index a, Index b) { return std::pair(triples[a].col, a) < std::pair(triples[b].col, b); };
  Csr csr = write_rows(rows, cost_per_row(rows, count), [&](Index begin, Index end, RowWriter& writer) {
    for (Index row = begin; row < end; ++row) {
      Index* place = places.data() + (row == 0 ? 0 : ends[row - 1]);
      Index* last = places.data() + ends[row];
      if (!std::is_sorted(place, last, by_column)) std::sort(place, last, by_column);
      while (place != last) {
        const Index col = triples[*place].col;
        double value = triples[*place].value;
        for (++place; place != last && triples[*place].col == col; ++place) {
          value = kSums ? value + triples[*place].value : triples[*place].value;
          if (!kSums) note_repeat(*place);
        }
        writer.add(col, value);
      }
      writer.end_row();
    }
  });
  return {Matrix::of(rows, cols, std::move(csr)), first_repeat.load()};
}

Matrix dense_copy(Index rows, Index cols, const Csr& csr) {
  Matrix dense = Matrix::uninitialized(rows, cols);
  double* cells = dense.mutable_data();
  for_row_blocks(rows, cols,
                 [&](Index begin, Index end) { expand_rows(csr, cols, begin, end, cells + (begin * cols)); });
  return dense;
}

}  // namespace

Index entries_in(const Matrix& matrix) {
  if (matrix.is_sparse()) return matrix.csr().entries();
  const double* cells = matrix.data();
  std::atomic<Index> zeros = 0;
  for_row_blocks(matrix.size(), 1,
                 [&](Index begin, Index end) { zeros += std::count(cells + begin, cells + end, 0.0); });
  return matrix.size() - zeros.load();
}

Matrix stored(Index rows, Index cols, Csr csr) {
  if (prefers_sparse(rows, cols, csr.entries())) return Matrix::of(rows, cols, std::move(csr));
  return dense_copy(rows, cols, csr);
}

Matrix compressed_if_sparse(Matrix matrix) {
  const Index rows = matrix.rows();
  const Index cols = matrix.cols();
  if (matrix.is_sparse() || !prefers_sparse(rows, cols, 0) || !prefers_sparse(rows, cols, entries_in(matrix)))
    return matrix;
  return Matrix::of(rows, cols, compress(matrix));
}

Matrix expanded(Matrix matrix) {
  if (!matrix.is_sparse()) return matrix;
  return dense_copy(matrix.rows(), matrix.cols(), matrix.csr());
}

Matrix zeros(Index rows, Index cols) { return summed_triples(rows, cols, {}); }

Matrix summed_triples(Index rows, Index cols, std::span<const Triple> triples) {
  return assemble<true>(rows, cols, triples).matrix;
}

Matrix from_triples(Index rows, Index cols, std::span<const Triple> triples, FunctionRef<void(Index)> on_repeat) {
  Assembled result = assemble<false>(rows, cols, triples);
  if (result.first_repeat < std::ssize(triples)) on_repeat(result.first_repeat);
  return std::move(result.matrix);
}

}  // namespace fanfold::sparse
