#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "ir/program.h"

// Which parts of a matrix each iteration of a parallel loop may touch, in a form that can be worked out beforehand.
namespace fanfold::ir {

// A scalar that follows from the loop's counter and from variables that the loop does not assign.
struct Formula {
  enum class Is : std::uint8_t {
    counter,
    operand,      // a constant, or such a variable
    application,  // of `op`
    choice,       // of the second or the third input, by the first
  };
  using Number = std::size_t;  // among the loop's formulas

  Is is;
  bool moves = false;  // with the counter
  Operand operand;
  const Operator* op = nullptr;
  std::vector<Number> inputs;
};

// The rows, and then the columns, of one access. Each lies between the least and the greatest of its formulas, or
// anywhere if there are none.
using Slice = std::array<std::vector<Formula::Number>, 2>;

struct Slices {
  // Whether all of a variable's slices move along `dimension`.
  [[nodiscard]] bool move_along(Variable variable, std::size_t dimension) const;

  std::vector<Formula> formulas;
  // Of the captured variables that the body only measures, and indexes in places that move with the counter.
  std::map<Variable, std::vector<Slice>> of;
};

// Needs last uses.
Slices slices_in(const For& loop);

}  // namespace fanfold::ir
