#include "runtime/tile_results.h"

#include <algorithm>
#include <array>

#include "matrix/scratch.h"
#include "matrix/sparse/storage.h"

namespace fanfold::runtime {

TileResult::TileResult(const fusion::KernelStep& step, std::size_t number, std::span<const Value* const> inputs,
                       const Matrix* driver, const Index* symbols, Index pass_rows)
    : does_(step.sinks[number].does),
      reduction_(step.sinks[number].reduction),
      step_(reduction_step(reduction_)),
      fill_(step.sinks[number].fill),
      is_matrix_(step.shapes[number].is_matrix()),
      rows_(step.shapes[number].rows.value(symbols)),
      cols_(step.shapes[number].cols.value(symbols)),
      driver_(driver) {
  if (step.sinks[number].other >= 0) other_ = &inputs[step.sinks[number].other]->matrix();
  if (sums_up_rows()) return;
  if (pass_rows != step.rows.value(symbols)) rows_ = pass_rows;
  stored_ =
      does_ == Does::entries ? Matrix::uninitialized(driver->csr().entries(), 1) : Matrix::uninitialized(rows_, cols_);
  cells_ = stored_->mutable_data();
}

void TileResult::start(double* partial) const { std::fill_n(partial, partial_size(), reduction_identity(reduction_)); }

Index TileResult::buffer_width() const {
  if (does_ == Does::rows || does_ == Does::entries || does_ == Does::total) return 0;
  return does_ == Does::sparse_transposed_times ? cols_ : 1;
}

double* TileResult::target(const Tile& tile, double* buffer) const {
  if (does_ == Does::rows) return cells_ + (tile.begin * cols_);
  return does_ == Does::entries ? cells_ + tile.driver->starts()[tile.begin] : buffer;
}

void TileResult::take(const Tile& tile, const double* buffer, double* partial) const {
  if (does_ == Does::sparse_transposed_times) {
    sparse::add_transposed_product(sparse::RowRun::of(other_->csr(), tile.begin, tile.end), buffer, cols_, partial);
    return;
  }
  if (does_ == Does::total && (tile.driver == nullptr || tile.entries() > 0))
    combine_partials(std::array{partial_fold()}, partial, buffer);
  if (tile.driver == nullptr) return;

  const sparse::RowRun run{tile.driver->starts(), tile.driver->columns(), buffer, tile.begin, tile.end};
  if (does_ == Does::times) {
    sparse::multiply_rows(run, other_->data(), cols_, cells_ + (tile.begin * cols_));
  } else if (does_ == Does::transposed_times) {
    sparse::add_transposed_product(run, other_->data() + (tile.begin * cols_), cols_, partial);
  } else if (does_ == Does::column_totals) {
    for (const sparse::Column column : std::span(run.columns + run.starts[tile.begin], run.entries()))
      partial[column] = fold(partial[column], *buffer++);
  } else if (does_ == Does::row_totals) {
    for (Index row = tile.begin; row < tile.end; ++row) {
      const Index count = run.starts[row + 1] - run.starts[row];
      double total = reduction_identity(reduction_);
      for (const double cell : std::span(buffer, count)) total = fold(total, cell);
      cells_[row] = with_fill(total, driver_->cols() - count);
      buffer += count;
    }
  }
}

double TileResult::with_fill(double so_far, Index missing) const {
  if (missing == 0) return so_far;
  return fold(so_far, step_ == CellOp::add ? fill_ * static_cast<double>(missing) : fill_);
}

void TileResult::fill_columns(double* totals) const {
  if (step_ == CellOp::add && fill_ == 0) return;
  const Scratch<Index> missing(cols_);
  std::ranges::fill(missing, driver_->rows());
  for (const sparse::Column column : driver_->csr().pattern->columns) --missing[column];
  split::add_up({missing.begin(), missing.end()});
  for (Index col = 0; col < cols_; ++col) totals[col] = with_fill(totals[col], missing[col]);
}

Value TileResult::finish(const double* totals) {
  if (stored_) {
    if (does_ != Does::entries) return std::move(*stored_);
    return sparse::stored(driver_->rows(), driver_->cols(), {driver_->csr().pattern, std::move(*stored_)});
  }
  if (!is_matrix_) {
    return Value(driver_ != nullptr ? with_fill(*totals, split::total(driver_->size() - driver_->csr().entries()))
                                    : *totals);
  }
  Matrix result = Matrix::uninitialized(rows_, cols_);
  std::copy_n(totals, result.size(), result.mutable_data());
  if (does_ == Does::column_totals) fill_columns(result.mutable_data());
  return result;
}

}  // namespace fanfold::runtime
