#pragma once

#include <vector>

#include "jit/batch.h"

namespace fanfold::jit {

// A batch of rows in the narrow layout: a vector for each part and column, in that order.
using Rows = std::vector<std::vector<Code>>;

// Products with more terms than this get loops. Unrolled, they would be slow to compile and no faster to run.
inline constexpr int kMostUnrolledTerms = 72;

// Accumulates t(left) %*% right over the batches of a pass, with a vector of partial sums for each cell.
class CrossProduct {
 public:
  // Emits the zeroing of the sums.
  CrossProduct(Emitter& emitter, int rows, int cols, bool symmetric);

  void add(const Batch& batch, const Rows& left, const Rows& right);
  void write(Code result);

 private:
  [[nodiscard]] bool is_unrolled() const { return !registers_.empty(); }
  // Emits or unrolls a loop over the cells that are computed. `visit` gets the row, the column and the cell's sums.
  void for_each_cell(FunctionRef<void(Code row, Code col, Code sums)> visit);

  Emitter& emitter_;
  int rows_;
  int cols_;
  bool symmetric_;
  std::vector<Code> registers_;
  Code array_ = nullptr;
};

}  // namespace fanfold::jit
