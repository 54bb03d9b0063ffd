#pragma once

#include <algorithm>
#include <memory>
#include <numeric>

#include "matrix/blocks.h"
#include "matrix/scratch.h"
#include "matrix/sparse/csr.h"

// Two ways to make compressed rows on several threads: with the rows' lengths known beforehand, and without.
namespace fanfold::sparse {

// What an average row costs, as the `row_cells` of matrix/blocks.h.
inline Index cost_per_row(Index rows, Index entries) { return 2 + (2 * entries / std::max<Index>(1, rows)); }

// Throws JobError if a sparse matrix of this size could never be held.
void check_room(Index rows, double entries);
// Room for the starts of so many rows, of which only the first is set.
LargeVector<Index> row_starts(Index rows);

// `length(row)` counts a row's entries, and `fill(row, columns, values)` writes them.
template <class Length, class Fill>
Csr fill_rows(Index rows, Index row_cost, Length length, Fill fill) {
  auto pattern = std::make_shared<Pattern>(row_starts(rows));
  Index* starts = pattern->starts.data();
  for_row_blocks(rows, row_cost, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) starts[row + 1] = length(row);
  });
  std::partial_sum(starts, starts + rows + 1, starts);
  check_room(rows, static_cast<double>(starts[rows]));
  Matrix values = Matrix::uninitialized(starts[rows], 1);
  pattern->columns.resize(starts[rows]);
  Column* columns = pattern->columns.data();
  double* out = values.mutable_data();
  for_row_blocks(rows, row_cost, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) fill(row, columns + starts[row], out + starts[row]);
  });
  return {std::move(pattern), std::move(values)};
}

// Takes one range's rows in order, and each row's cells in rising order of their columns. Zeros are dropped.
class RowWriter {
 public:
  // Makes room for so many entries in all.
  void reserve(Index entries);
  void add(Index column, double value) {
    if (count_ == room_) reserve(std::max(kLeastRoom, 2 * room_));
    columns_[count_] = static_cast<Column>(column);
    values_[count_] = value;
    count_ += static_cast<Index>(value != 0);
  }
  void end_row() { *row_end_++ = count_; }

 private:
  friend Csr write_rows(Index rows, Index row_cost, FunctionRef<void(Index, Index, RowWriter&)> write);
  static constexpr Index kLeastRoom = 1024;

  Index* row_end_ = nullptr;
  Index count_ = 0;
  Index room_ = 0;
  // From the arena, so that an operator in a loop pays for no fresh pages.
  std::unique_ptr<Scratch<std::byte>> memory_;
  double* values_ = nullptr;
  Column* columns_ = nullptr;
};

// Calls `write` on ranges [begin, end) that cover the rows.
Csr write_rows(Index rows, Index row_cost, FunctionRef<void(Index begin, Index end, RowWriter& writer)> write);

}  // namespace fanfold::sparse
