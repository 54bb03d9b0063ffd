#pragma once

#include <optional>
#include <span>

#include "matrix/striped_sum.h"
#include "runtime/split_pass.h"
#include "runtime/tile_operands.h"

namespace fanfold::runtime {

// One result of a tiled pass, from what the kernel leaves of each tile to the finished value. Tiles may be taken on any
// threads at once. A result that sums up rows is gathered in partial results, which the caller keeps and combines.
class TileResult {
 public:
  // `driver` is null in a pass over rows.
  TileResult(const fusion::KernelStep& step, std::size_t number, std::span<const Value* const> inputs,
             const Matrix* driver, const Index* symbols, Index pass_rows);

  [[nodiscard]] Index partial_size() const { return sums_up_rows() ? rows_ * cols_ : 0; }
  void start(double* partial) const;
  [[nodiscard]] Fold partial_fold() const { return {partial_size(), step_}; }

  // The buffer that a tile needs: so many cells for each of its rows or entries, and so many besides.
  [[nodiscard]] Index buffer_width() const;
  [[nodiscard]] Index buffer_extra() const { return does_ == Does::total ? partial_size() : 0; }
  // The columns of the dense matrix that the result multiplies, if any.
  [[nodiscard]] Index product_width() const { return other_ != nullptr ? cols_ : 0; }

  // Where the kernel is to write.
  [[nodiscard]] double* target(const Tile& tile, double* buffer) const;
  // Afterwards; or instead, for a tile with no entries.
  void take(const Tile& tile, const double* buffer, double* partial) const;

  [[nodiscard]] Value finish(const double* totals);

 private:
  using Does = fusion::Sink::Does;

  [[nodiscard]] bool sums_up_rows() const { return !has_row_for_each({does_}); }
  [[nodiscard]] double fold(double so_far, double cell) const { return cell_meaning(step_, so_far, cell, 0.0); }
  [[nodiscard]] double with_fill(double so_far, Index missing) const;
  void fill_columns(double* totals) const;

  Does does_;
  Reduction reduction_;
  CellOp step_;
  double fill_;
  bool is_matrix_;
  Index rows_;
  Index cols_;
  const Matrix* driver_;
  const Matrix* other_ = nullptr;  // of a product
  std::optional<Matrix> stored_;
  double* cells_ = nullptr;  // of `stored_`
};

}  // namespace fanfold::runtime
