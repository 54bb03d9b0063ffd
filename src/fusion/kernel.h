#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "matrix/cell_meaning.h"
#include "matrix/matrix.h"

namespace fanfold::fusion {

// Column counts up to this are compiled into a kernel.
inline constexpr int kWidestFixed = 32;
// The width of a value that has the column count given at run time.
inline constexpr int kRunTimeWidth = 0;

// One pass over the rows of some matrices, as a graph that computes each row of every output. It says nothing of row
// counts or of the values of operands and literals, so one compiled kernel serves every group.
struct Kernel {
  enum class Layout : std::uint8_t {
    // Every width is fixed, and each SIMD lane takes a row. A pass that treats all cells alike is laid out this way,
    // with each cell as a row of width 1.
    narrow,
    // Widths are 1 or kRunTimeWidth, and each lane takes a column. Has no products, slices or joins.
    wide,
  };

  struct Node {
    enum class Does : std::uint8_t {
      read_row,          // the current row of `operand`
      read_side,         // the only row of `operand`, which may be a scalar
      literal,           // number `operand` of the literals
      cell,              // `cell` on `inputs`, of which those of width 1 are broadcast
      reduce,            // `reduction` along the row
      times,             // the row times `operand`, which has a row for each of its cells
      times_transposed,  // the same, with `operand` stored transposed
      slice,             // cells of the row, starting at `first_column`
      join,              // `inputs` side by side
    };

    Does does = Does::cell;
    int width = 1;
    std::vector<int> inputs;  // earlier nodes
    int operand = 0;
    int first_column = 0;
    CellOp cell = CellOp::add;
    Reduction reduction = Reduction::sum;
  };

  struct Output {
    enum class Does : std::uint8_t {
      store,           // each row of `node`
      reduce_all,      // `reduction` of all its cells
      reduce_columns,  // `reduction` down each column
      cross,           // t(node) %*% right
    };

    Does does = Does::store;
    int node = 0;
    int right = 0;
    bool symmetric = false;  // of a cross product: half of it is enough
    Reduction reduction = Reduction::sum;
  };

  // Equal for kernels that do the same.
  [[nodiscard]] std::string key() const;
  // Enough for the wide values that may have to wait for a row to be reduced.
  [[nodiscard]] Index scratch_rows() const;

  Layout layout = Layout::narrow;
  std::vector<Node> nodes;
  std::vector<Output> outputs;
};

// A compiled kernel, applied to rows [begin, end), of which there is at least one. Operands and stored outputs point
// at their row 0. Every other output is overwritten with its value over these rows alone. A wide kernel gets its
// `width`, and scratch_rows() rows of that width as `scratch`.
using KernelFunction = void (*)(const double* const* operands, double* const* outputs, const double* literals,
                                Index begin, Index end, Index width, double* scratch);

}  // namespace fanfold::fusion
