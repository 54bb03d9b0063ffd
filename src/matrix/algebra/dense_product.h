#pragma once

#include <cstdint>

#include "matrix/algebra/algebra.h"
#include "matrix/algebra/loops.h"
#include "matrix/stripes.h"

namespace fanfold::algebra {

// How a product of dense matrices is cut up. That follows from their whole shapes, which is all that the constructor
// reads, so that a rank's part comes out as it would on one machine. Neither may be empty.
class DenseProduct {
 public:
  // `are_same` says that both have the same cells.
  DenseProduct(const Matrix& a, const Matrix& b, Transposed form, bool are_same);

  [[nodiscard]] bool sums_by_stripes() const { return plan_ == Plan::stripes; }
  // If it sums by stripes, the operands may be a rank's stretch of the inner dimension, within split::OwnRows.
  [[nodiscard]] Matrix of(const Matrix& a, const Matrix& b) const;
  // Some rows of the result, from those rows of `a`, which is not transposed, and all of `b`.
  [[nodiscard]] Matrix rows_of(const Matrix& a, const Matrix& b, RowRange rows) const;

 private:
  enum class Plan : std::uint8_t { at_once, stripes, layers, tiles, bands };

  [[nodiscard]] Product product_of(const Matrix& a, const Matrix& b, double* out) const;
  [[nodiscard]] Index band_rows() const;
  void multiply(const Product& p) const;

  Transposed form_;
  bool is_symmetric_;
  Product shape_;  // with no cells
  Plan plan_ = Plan::bands;
};

// Whether half of the product is mirrored if the operands are equal. That shows in its last bits, so they are compared
// by their cells: two that share them on one rank may be copies on several.
bool would_mirror(const Matrix& a, const Matrix& b, Transposed form);
// For dense matrices of one shape.
bool have_same_cells(const Matrix& a, const Matrix& b);

}  // namespace fanfold::algebra
