#include "matrix/sparse/parts.h"

#include <algorithm>
#include <utility>

#include "base/memory.h"
#include "matrix/scratch.h"
#include "matrix/sparse/builder.h"
#include "matrix/sparse/storage.h"

namespace fanfold::sparse {
namespace {

// Consecutive entries, and how to read them.
struct Entries {
  const Column* columns;
  const double* values;
  Index count;

  // Those in columns below `col`, and the rest.
  [[nodiscard]] Entries before(Index col) const {
    const bool is_all = count == 0 || columns[count - 1] < col;
    return {columns, values, is_all ? count : std::lower_bound(columns, columns + count, col) - columns};
  }
  [[nodiscard]] Entries from(Index col) const {
    const Index skipped = col == 0 ? 0 : before(col).count;
    return {columns + skipped, values + skipped, count - skipped};
  }

  // Moves the two pointers on.
  void copy_to(Column*& out_columns, double*& out, Index shift = 0) const {
    for (Index i = 0; i < count; ++i) {
      *out_columns++ = static_cast<Column>(columns[i] + shift);
      *out++ = values[i];
    }
  }
};

Entries row_of(const Csr& csr, Index row) {
  const Index first = csr.starts()[row];
  return {csr.columns() + first, csr.values.data() + first, csr.starts()[row + 1] - first};
}

// `source(row)` gives the entries of each row of the result, whose columns are `shift` too low.
template <class Source>
Matrix copied_rows(Index rows, Index cols, Index row_cost, Index shift, Source source) {
  if (prefers_sparse(rows, cols, 0)) {
    const auto length = [&](Index row) { return source(row).count; };
    const auto fill = [&](Index row, Column* columns, double* values) { source(row).copy_to(columns, values, shift); };
    return stored(rows, cols, fill_rows(rows, row_cost, length, fill));
  }
  Matrix result = Matrix::filled(rows, cols, 0);
  double* out = result.mutable_data();
  for_row_blocks(rows, row_cost, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Entries entries = source(row);
      for (Index i = 0; i < entries.count; ++i) out[(row * cols) + entries.columns[i] + shift] = entries.values[i];
    }
  });
  return result;
}

// Every assignment copies all the entries, so a loop of them would take quadratic time. A pattern that comes from one
// therefore remembers what the copies have cost so far, and once that equals the cost of going dense, the matrix does.
// The tally rides in the pattern's deleter, where no other operator has to know of it.
struct CopyTally {
  void operator()(const Pattern* /*pattern*/) { owner.reset(); }

  std::shared_ptr<const Pattern> owner;
  Index cells;
};

Index cost_after_another_copy(const Matrix& x) {
  constexpr Index kCellsPerEntry = 4;
  constexpr Index kCellsPerCopy = 1024;
  return cost_of_copies(x.csr()) + kCellsPerCopy + (kCellsPerEntry * split::total(x.csr().entries() + x.rows()));
}

// The machine has a say only beyond 4 GiB, where the choice is between a loop that never ends and running out of
// memory.
bool fits_dense(Index cells) {
  constexpr Index kAlwaysFits = Index{1} << 29;
  if (cells <= kAlwaysFits) return true;
  static const std::size_t most_cells = default_memory_limit() / sizeof(double);
  return split::total(std::cmp_greater(cells, most_cells) ? 1 : 0) == 0;
}

Csr with_patch(const Matrix& x, Range rows, Range cols, const Csr& patch) {
  const Csr& csr = x.csr();
  const auto is_patched = [&](Index row) { return row >= rows.begin && row < rows.end(); };
  const auto length = [&](Index row) {
    const Entries old = row_of(csr, row);
    if (!is_patched(row)) return old.count;
    return old.before(cols.begin).count + row_of(patch, row - rows.begin).count + old.from(cols.end()).count;
  };
  const auto fill = [&](Index row, Column* columns, double* values) {
    const Entries old = row_of(csr, row);
    if (!is_patched(row)) {
      old.copy_to(columns, values);
      return;
    }
    old.before(cols.begin).copy_to(columns, values);
    row_of(patch, row - rows.begin).copy_to(columns, values, cols.begin);
    old.from(cols.end()).copy_to(columns, values);
  };
  return fill_rows(x.rows(), cost_per_row(x.rows(), csr.entries() + patch.entries()), length, fill);
}

}  // namespace

Matrix part_of(const Matrix& x, Range rows, Range cols) {
  const Csr& csr = x.csr();
  return copied_rows(rows.count, cols.count, cost_per_row(x.rows(), csr.entries()), -cols.begin,
                     [&](Index row) { return row_of(csr, rows.begin + row).from(cols.begin).before(cols.end()); });
}

Matrix chosen_rows(const Matrix& x, Index count, FunctionRef<Index(Index)> source_row) {
  const Csr& csr = x.csr();
  return copied_rows(count, x.cols(), cost_per_row(x.rows(), csr.entries()), 0,
                     [&](Index row) { return row_of(csr, source_row(row)); });
}

Matrix chosen_columns(const Matrix& x, std::span<const Index> kept) {
  const Csr& csr = x.csr();
  const Scratch<Column> places(x.cols());
  std::ranges::fill(places, -1);
  for (std::size_t i = 0; i < kept.size(); ++i) places[kept[i]] = static_cast<Column>(i);
  const auto length = [&](Index row) {
    const Entries old = row_of(csr, row);
    return std::count_if(old.columns, old.columns + old.count, [&](Column col) { return places[col] >= 0; });
  };
  const auto fill = [&](Index row, Column* columns, double* values) {
    const Entries old = row_of(csr, row);
    for (Index i = 0; i < old.count; ++i) {
      if (places[old.columns[i]] < 0) continue;
      *columns++ = places[old.columns[i]];
      *values++ = old.values[i];
    }
  };
  return stored(x.rows(), std::ssize(kept), fill_rows(x.rows(), cost_per_row(x.rows(), csr.entries()), length, fill));
}

Index cost_of_copies(const Csr& csr) {
  const auto* tally = std::get_deleter<CopyTally>(csr.pattern);
  return tally == nullptr ? 0 : tally->cells;
}

void set_cost_of_copies(Csr& csr, Index cost) {
  csr.pattern = std::shared_ptr<const Pattern>(csr.pattern.get(), CopyTally{csr.pattern, cost});
}

Csr with_cost_of(const Csr& original, Csr copy) {
  if (cost_of_copies(copy) != cost_of_copies(original)) set_cost_of_copies(copy, cost_of_copies(original));
  return copy;
}

bool assign_or_expand(Matrix& x, Range rows, Range cols, const Value& value) {
  const bool clears = value.is_number() && value.number() == 0;
  const Index filled_cells = clears ? 0 : rows.count * cols.count;
  const Index new_entries = value.is_number() ? filled_cells : entries_in(value.matrix());
  const Index cost = cost_after_another_copy(x);
  const Index cells = split::all_rows(x.rows()) * x.cols();
  if (!prefers_sparse(x.rows(), x.cols(), new_entries) || (cost >= cells && fits_dense(cells))) {
    x = expanded(std::move(x));
    return false;
  }

  const Matrix patch = [&] {
    if (!value.is_number()) return value.matrix();
    return clears ? zeros(rows.count, cols.count) : Matrix::filled(rows.count, cols.count, value.number());
  }();
  Csr csr = with_patch(x, rows, cols, compress(patch));
  set_cost_of_copies(csr, cost);
  x = stored(x.rows(), x.cols(), std::move(csr));
  return true;
}

}  // namespace fanfold::sparse
