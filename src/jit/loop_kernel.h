#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fusion/kernel.h"

namespace fanfold::jit {

// A loop of a script, as steps on doubles and on single cells of dense matrices. Each cell operator gives the same bits
// as cell_meaning does on doubles.
struct LoopKernel {
  struct Step {
    enum class Does : std::uint8_t {
      // These have a value, which later steps up to the next label may take as an input.
      constant,
      get,   // variable `number`
      cell,  // `cell` on the inputs
      rows,  // of matrix `number`
      cols,
      // A row and a column are whole, below 2^63 in size, and count from 1. If they are outside, it goes to `label`.
      read,   // the cell of matrix `number` at the first two inputs,
      write,  // which becomes the third

      set,   // variable `number` to the input
      save,  // it to the LoopState
      label,
      jump,         // to `label`,
      jump_unless,  // if the input is 0,
      require,      // likewise, but seldom,
      spend_turn,   // or if no turn is left
      leave,        // by exit `number`
    };

    Does does = Does::constant;
    CellOp cell = CellOp::add;
    int number = 0;
    int label = 0;
    std::vector<int> inputs;  // earlier steps
    double constant = 0;
  };

  // Equal for loops that do the same, and unlike that of any fusion::Kernel.
  [[nodiscard]] std::string key() const;

  int variables = 0;
  std::vector<bool> has_one_column;  // by matrix
  std::vector<Step> steps;
};

struct LoopMatrix {
  const double* cells = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index writable_rows = 0;  // all or none
};

// All that a compiled loop reads and writes.
struct LoopState {
  using CellFunction = double (*)(double, double);

  double* variables = nullptr;
  const LoopMatrix* matrices = nullptr;
  std::int64_t turns_left = 0;
  std::int64_t exit = 0;
  const CellFunction* cell_functions = nullptr;  // by CellOp; run_loop fills it in
};

// A loop is compiled to the same type of function as other kernels, so that it can share their cache.
void run_loop(fusion::KernelFunction loop, LoopState& state);

}  // namespace fanfold::jit
