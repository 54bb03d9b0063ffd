#pragma once

#include <span>

#include "fusion/plan.h"
#include "matrix/sparse/row_loops.h"

namespace fanfold::runtime {

// A few rows of a pass, small enough that what is prepared for the kernel, and what it leaves, stays in cache.
struct Tile {
  Index begin;
  Index end;
  // Null in a pass over rows.
  const sparse::Csr* driver;

  [[nodiscard]] Index rows() const { return end - begin; }
  [[nodiscard]] Index entries() const { return driver->starts()[end] - driver->starts()[begin]; }
};

// The cells that each row or entry of a tile needs as a buffer for this operand: 0 if it is read where it lies.
Index buffer_width(const fusion::Feed& feed, std::span<const Value* const> inputs, const sparse::Csr* driver);

// What the kernel reads for the tile, from the tile's first row or entry. Needs a feed of matrices.
const double* feed_tile(const fusion::Feed& feed, std::span<const Value* const> inputs, const Tile& tile,
                        double* buffer);

}  // namespace fanfold::runtime
