#include "runtime/tile_operands.h"

#include <algorithm>

#include "base/error.h"

namespace fanfold::runtime {
namespace {

using fusion::Feed;
using sparse::Column;
using sparse::Csr;
using sparse::RowRun;

bool shares_pattern(const Matrix& matrix, const Csr& driver) {
  return matrix.is_sparse() && matrix.csr().pattern == driver.pattern;
}

// A row is broadcast. Patterns that were built apart are often the same, so the next entry is tried before a search.
void gather_sparse(const Matrix& matrix, const Tile& tile, double* out) {
  const Csr& source = matrix.csr();
  const Index row_step = matrix.rows() == 1 ? 0 : 1;
  const Index* starts = tile.driver->starts();
  const Column* wanted = tile.driver->columns();
  const double* values = source.values.data();
  for (Index row = tile.begin; row < tile.end; ++row) {
    const Column* next = source.columns() + source.starts()[row * row_step];
    const Column* last = source.columns() + source.starts()[(row * row_step) + 1];
    for (Index entry = starts[row]; entry < starts[row + 1]; ++entry) {
      if (next != last && *next < wanted[entry]) next = std::lower_bound(next + 1, last, wanted[entry]);
      *out++ = next != last && *next == wanted[entry] ? values[next++ - source.columns()] : 0.0;
    }
  }
}

// A row or a column is broadcast.
void gather_dense(const Matrix& source, const Tile& tile, double* out) {
  const Index* starts = tile.driver->starts();
  const Column* columns = tile.driver->columns();
  const Index row_step = source.rows() == 1 ? 0 : source.cols();
  const Index col_step = source.cols() == 1 ? 0 : 1;
  const double* cells = source.data() + (tile.begin * row_step);
  for (Index row = tile.begin; row < tile.end; ++row, cells += row_step) {
    for (Index entry = starts[row]; entry < starts[row + 1]; ++entry) *out++ = cells[columns[entry] * col_step];
  }
}

}  // namespace

Index buffer_width(const Feed& feed, std::span<const Value* const> inputs, const Csr* driver) {
  switch (feed.does) {
    case Feed::Does::whole: return 0;
    case Feed::Does::rows: return inputs[feed.input]->matrix().is_sparse() ? inputs[feed.input]->matrix().cols() : 0;
    case Feed::Does::sparse_times: return inputs[feed.right]->matrix().cols();
    case Feed::Does::entries: return shares_pattern(inputs[feed.input]->matrix(), *driver) ? 0 : 1;
    case Feed::Does::sampled_product: return 1;
  }
  bug("a feed of no kind");
}

const double* feed_tile(const Feed& feed, std::span<const Value* const> inputs, const Tile& tile, double* buffer) {
  const Matrix& source = inputs[feed.input]->matrix();
  switch (feed.does) {
    case Feed::Does::whole: return source.data();
    case Feed::Does::rows:
      if (!source.is_sparse()) return source.data() + (tile.begin * source.cols());
      sparse::expand_rows(source.csr(), source.cols(), tile.begin, tile.end, buffer);
      break;
    case Feed::Does::sparse_times: {
      const Matrix& right = inputs[feed.right]->matrix();
      sparse::multiply_rows(RowRun::of(source.csr(), tile.begin, tile.end), right.data(), right.cols(), buffer);
      break;
    }
    case Feed::Does::entries:
      if (shares_pattern(source, *tile.driver)) return RowRun::of(source.csr(), tile.begin, tile.end).values;
      source.is_sparse() ? gather_sparse(source, tile, buffer) : gather_dense(source, tile, buffer);
      break;
    case Feed::Does::sampled_product:
      sparse::sample_product(RowRun::of(*tile.driver, tile.begin, tile.end),
                             source.data() + (tile.begin * source.cols()), inputs[feed.right]->matrix().data(),
                             source.cols(), buffer);
      break;
  }
  return buffer;
}

}  // namespace fanfold::runtime
