#pragma once

#include <array>

#include "matrix/cell_meaning.h"
#include "matrix/matrix.h"

// How an unfused cell-wise operator's loop is given its operands.
namespace fanfold {

// Consecutive cells, or with a step of 0 one cell again and again.
struct Run {
  const double* cells;
  Index step;
};
using Runs = std::array<Run, 3>;

// `out` may be one of the runs, cell for cell. Unless `count` is 1, one of the operator's own runs has a step of 1.
using CellLoop = void (*)(const Runs&, double* out, Index count);
CellLoop cell_loop(CellOp op);

// A dense operand's cells. A number is one cell.
struct Grid {
  const double* cells = nullptr;
  Index rows = 1;
  Index cols = 1;

  [[nodiscard]] bool is_one_cell() const { return rows == 1 && cols == 1; }
  [[nodiscard]] Run from_cell(Index cell) const { return is_one_cell() ? Run{cells, 0} : Run{cells + cell, 1}; }
  [[nodiscard]] Run row(Index row) const { return {rows == 1 ? cells : cells + (row * cols), cols == 1 ? 0 : 1}; }
};

}  // namespace fanfold
