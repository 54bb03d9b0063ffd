#include "matrix/sparse/cell_wise.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "matrix/scratch.h"
#include "matrix/sparse/builder.h"
#include "matrix/sparse/merge.h"
#include "matrix/sparse/parts.h"
#include "matrix/sparse/ranges.h"
#include "matrix/sparse/storage.h"

namespace fanfold::sparse {
namespace {

// A sparse operand has the result's shape, and its grid is the one zero that stands for all the cells it leaves out.
struct Operand {
  Grid grid;
  const Csr* csr = nullptr;
};

// The operand's cells at the entries of rows [begin, end) of `pattern`. They are copied to `buffer` if need be.
Run gather(const Operand& operand, const Pattern& pattern, Index begin, Index end, double* buffer) {
  const Index* starts = pattern.starts.data();
  const Column* columns = pattern.columns.data();
  const Csr* csr = operand.csr;
  if (csr != nullptr && csr->pattern.get() == &pattern) return {csr->values.data() + starts[begin], 1};
  if (csr == nullptr && operand.grid.is_one_cell()) return {operand.grid.cells, 0};
  double* out = buffer;
  for (Index row = begin; row < end; ++row) {
    if (csr == nullptr) {
      const auto [cells, step] = operand.grid.row(row);
      for (Index entry = starts[row]; entry < starts[row + 1]; ++entry) *out++ = cells[columns[entry] * step];
      continue;
    }
    // The pattern covers the operand's own.
    Index own = csr->starts()[row];
    for (Index entry = starts[row]; entry < starts[row + 1]; ++entry) {
      const bool is_held = own < csr->starts()[row + 1] && csr->columns()[own] == columns[entry];
      *out++ = is_held ? csr->values.data()[own++] : 0.0;
    }
  }
  return {buffer, 1};
}

struct Call {
  CellLoop loop;
  int cost;
  Index rows;
  Index cols;
  std::array<Operand, 3> operands;

  [[nodiscard]] Csr on_pattern(std::shared_ptr<const Pattern> pattern) const {
    const Index* starts = pattern->starts.data();
    Matrix values = Matrix::uninitialized(pattern->starts.back(), 1);
    double* out = values.mutable_data();
    for_entry_ranges(*pattern, cost, [&](Index begin, Index end) {
      const Index count = starts[end] - starts[begin];
      const Scratch<double> buffers(3 * count);
      const auto run = [&](Index i) { return gather(operands[i], *pattern, begin, end, buffers.data() + (i * count)); };
      if (count > 0) loop({run(0), run(1), run(2)}, out + starts[begin], count);
    });
    return {std::move(pattern), std::move(values)};
  }

  [[nodiscard]] Matrix on_all_cells() const {
    Matrix result = Matrix::uninitialized(rows, cols);
    double* out = result.mutable_data();
    for_row_blocks(rows, cols * cost, [&](Index begin, Index end) {
      const Scratch<double> buffers(2 * cols);
      for (Index row = begin; row < end; ++row) {
        // The first sparse operand is spread out in the result itself.
        const std::array places{out + (row * cols), buffers.data(), buffers.data() + cols};
        std::size_t used = 0;
        Runs runs{};
        for (std::size_t i = 0; i < runs.size(); ++i) {
          if (operands[i].csr != nullptr) expand_rows(*operands[i].csr, cols, row, row + 1, places[used]);
          runs[i] = operands[i].csr != nullptr ? Run{places[used++], 1} : operands[i].grid.row(row);
        }
        loop(runs, places[0], cols);
      }
    });
    return result;
  }

  // The shape in which the result varies where the sparse operands are zero. Empty if the others' shapes differ.
  [[nodiscard]] std::optional<Grid> background_shape() const {
    Grid shape;
    for (const auto& [grid, csr] : operands) {
      if (grid.is_one_cell()) continue;
      if (!shape.is_one_cell() && (shape.rows != grid.rows || shape.cols != grid.cols)) return std::nullopt;
      shape = grid;
    }
    return shape;
  }

  // The places in that shape where the result is not zero. Empty if there are more than `most`.
  [[nodiscard]] std::optional<std::vector<Index>> background_non_zeros(Index size, Index most) const {
    std::vector<Index> places;
    std::array<double, 512> results{};
    for (Index first = 0; first < size; first += std::ssize(results)) {
      const Index count = std::min(std::ssize(results), size - first);
      const auto run = [&](Index i) { return operands[i].grid.from_cell(first); };
      loop({run(0), run(1), run(2)}, results.data(), count);
      for (Index i = 0; i < count; ++i) {
        if (results[i] != 0) places.push_back(first + i);
      }
      if (std::ssize(places) > most) return std::nullopt;
    }
    return places;
  }

  // Covers the entries of all the sparse operands.
  [[nodiscard]] Csr united_entries() const {
    std::optional<Csr> all;
    for (const auto& [grid, csr] : operands) {
      if (csr != nullptr) all = all ? with_cost_of(*all, united(*all, *csr)) : *csr;
    }
    return *all;
  }
};

// Ones in the cells at `places` of `shape`, which is stretched to rows x cols.
Csr stretched(const std::vector<Index>& places, const Grid& shape, Index rows, Index cols) {
  const auto in_row = [&](Index row) {
    const Index first = shape.rows == 1 ? 0 : row * shape.cols;
    return std::span(std::ranges::lower_bound(places, first), std::ranges::lower_bound(places, first + shape.cols));
  };
  const auto length = [&](Index row) { return std::ssize(in_row(row)) * (cols / shape.cols); };
  return fill_rows(rows, 8, length, [&](Index row, Column* columns, double* values) {
    const auto chosen = in_row(row);
    const Index count = length(row);
    for (Index i = 0; i < count; ++i) columns[i] = static_cast<Column>(shape.cols == 1 ? i : chosen[i] % cols);
    std::fill_n(values, count, 1.0);
  });
}

// A shared pattern saves later operators a merge, but not enough to carry mostly zeros around.
Matrix tidied(Index rows, Index cols, Csr csr) {
  const Index non_zeros = entries_in(csr.values);
  if (split::total((4 * non_zeros) - csr.entries()) >= 0) return stored(rows, cols, std::move(csr));
  const Column* columns = csr.columns();
  const double* values = csr.values.data();
  const auto write = [&](Index begin, Index end, RowWriter& writer) {
    for (Index row = begin; row < end; ++row) {
      for (Index entry = csr.starts()[row]; entry < csr.starts()[row + 1]; ++entry)
        writer.add(columns[entry], values[entry]);
      writer.end_row();
    }
  };
  return stored(rows, cols, write_rows(rows, cost_per_row(rows, csr.entries()), write));
}

Matrix evaluate(const Call& call, Zeros zeros) {
  const Index rows = call.rows;
  const Index cols = call.cols;
  const auto& [a, b, c] = call.operands;
  if (a.csr == nullptr && b.csr == nullptr && c.csr == nullptr) return call.on_all_cells();
  const std::optional<Grid> shape = call.background_shape();
  if (!shape) return call.on_all_cells();

  // As in SystemDS, a zero that is left out wins against a NaN or an infinity in a matrix that it multiplies.
  const bool zeros_win = zeros == Zeros::kept_if_any;
  const Index size = shape->rows * shape->cols;
  std::optional<std::vector<Index>> non_zeros = std::vector<Index>();
  // A few are allowed, such as the NaN rows of `X / rowSums(X)` where X is empty.
  constexpr Index kFewOf = 8;
  const bool varies_by_row = shape->rows > 1;
  const Index most = size == rows * cols ? 0 : (varies_by_row ? split::all_rows(rows) * shape->cols : size) / kFewOf;
  if (!zeros_win || size == 1) non_zeros = call.background_non_zeros(size, most);
  Index found = non_zeros ? std::ssize(*non_zeros) : most + 1;
  if (varies_by_row) found = split::total(found);
  if (!non_zeros || found > most) return call.on_all_cells();

  // A merge drops zeros. So it goes by what the patterns hold: one that is shared on one rank is copied between ranks.
  const bool are_two_patterns =
      a.csr != nullptr && b.csr != nullptr && split::total(have_equal_patterns(*a.csr, *b.csr) ? 0 : 1) > 0;
  if (are_two_patterns && found == 0 && c.csr == nullptr && c.grid.is_one_cell()) {
    return stored(rows, cols, merged(*a.csr, *b.csr, zeros_win, call.loop, c.grid.cells));
  }
  Csr entries = call.united_entries();
  if (found > 0) entries = united(entries, stretched(*non_zeros, *shape, rows, cols));
  return tidied(rows, cols, call.on_pattern(entries.pattern));
}

}  // namespace

Matrix cell_wise(const Arguments& arguments, CellLoop loop, const std::array<Grid, 3>& grids, Index rows, Index cols) {
  if (rows == 0 || cols == 0) return Matrix::uninitialized(rows, cols);
  static constexpr double kZero = 0;
  Call call{loop, arguments.op().cost, rows, cols, {{{grids[0]}, {grids[1]}, {grids[2]}}}};
  std::vector<Matrix> vectors;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].is(Kind::matrix) || !arguments[i].matrix().is_sparse()) continue;
    const Matrix& matrix = arguments[i].matrix();
    if (matrix.rows() == rows && matrix.cols() == cols) {
      call.operands[i] = {{&kZero}, &matrix.csr()};
    } else {
      call.operands[i] = {{vectors.emplace_back(expanded(matrix)).data(), matrix.rows(), matrix.cols()}};
    }
  }
  return evaluate(call, arguments.op().zeros);
}

}  // namespace fanfold::sparse
