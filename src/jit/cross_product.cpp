#include "jit/cross_product.h"

#include "jit/arithmetic.h"

namespace fanfold::jit {
namespace {

// One side of a product, indexed by a constant when that is unrolled and through the stack when it is a loop.
class Factor {
 public:
  Factor(const Emitter& emitter, const Rows& rows, bool is_unrolled) : emitter_(emitter), rows_(rows) {
    if (is_unrolled) return;
    staged_ = emitter.local(static_cast<Index>(rows.size() * rows[0].size()));
    for (std::size_t part = 0; part < rows.size(); ++part) {
      for (std::size_t column = 0; column < rows[part].size(); ++column) {
        emitter.store(rows[part][column], address(part, emitter.index(static_cast<Index>(column))));
      }
    }
  }

  [[nodiscard]] Code at(std::size_t part, Code column) const {
    return staged_ != nullptr ? emitter_.load(address(part, column)) : rows_[part][LLVMConstIntGetZExtValue(column)];
  }

 private:
  [[nodiscard]] Code address(std::size_t part, Code column) const {
    Code vector = emitter_.plus(emitter_.times(column, static_cast<Index>(rows_.size())), static_cast<Index>(part));
    return emitter_.at(staged_, emitter_.times(vector, emitter_.lanes()));
  }

  const Emitter& emitter_;
  const Rows& rows_;
  Code staged_ = nullptr;
};

}  // namespace

CrossProduct::CrossProduct(Emitter& emitter, int rows, int cols, bool symmetric)
    : emitter_(emitter), rows_(rows), cols_(cols), symmetric_(symmetric) {
  const int cells = symmetric ? rows * (rows + 1) / 2 : rows * cols;
  if (cells > kMostUnrolledTerms) {
    array_ = emitter.local(Index{rows} * cols);
  } else {
    for (int i = 0; i < cells; ++i) registers_.push_back(emitter.local());
  }
  for_each_cell([&](Code, Code, Code sums) { emitter.store(emitter.constant(0), sums); });
}

void CrossProduct::for_each_cell(FunctionRef<void(Code, Code, Code)> visit) {
  if (is_unrolled()) {
    auto sums = registers_.begin();
    for (int row = 0; row < rows_; ++row) {
      for (int col = symmetric_ ? row : 0; col < cols_; ++col) visit(emitter_.index(row), emitter_.index(col), *sums++);
    }
    return;
  }
  emitter_.loop(emitter_.index(0), emitter_.index(rows_), 1, [&](Code row) {
    emitter_.loop(symmetric_ ? row : emitter_.index(0), emitter_.index(cols_), 1, [&](Code col) {
      visit(row, col,
            emitter_.at(array_, emitter_.times(emitter_.plus(emitter_.times(row, cols_), col), emitter_.lanes())));
    });
  });
}

void CrossProduct::add(const Batch& batch, const Rows& left, const Rows& right) {
  const Factor a(emitter_, left, is_unrolled());
  const Factor b(emitter_, right, is_unrolled());
  for_each_cell([&](Code row, Code col, Code sums) {
    Code old = emitter_.load(sums);
    Code sum = old;
    for (int part = 0; part < batch.parts(); ++part)
      sum = emit_multiply_add(emitter_, a.at(part, row), b.at(part, col), sum);
    emitter_.store(batch.where_inside(sum, old), sums);
  });
}

void CrossProduct::write(Code result) {
  for_each_cell([&](Code row, Code col, Code sums) {
    Code cell = emitter_.lane(emit_lane_reduction(emitter_, Reduction::sum, emitter_.load(sums)), 0);
    emitter_.store(cell, emitter_.at(result, emitter_.plus(emitter_.times(row, cols_), col)));
    if (symmetric_) emitter_.store(cell, emitter_.at(result, emitter_.plus(emitter_.times(col, cols_), row)));
  });
}

}  // namespace fanfold::jit
