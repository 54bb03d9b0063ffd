#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "fusion/kernel.h"
#include "fusion/signature.h"
#include "ir/program.h"

namespace fanfold::fusion {

// Where a plan keeps a value: the region's inputs come first, then the plan's constants, then what it computes.
using Slot = std::uint32_t;

// One unfused operator.
struct OperatorStep {
  const Operator* op = nullptr;
};

// The product of two sizes, as an integer.
struct SizeStep {
  Size rows;
  Size cols;
};

// How a kernel's operand comes from the step's inputs.
struct Feed {
  enum class Does : std::uint8_t {
    whole,            // all of `input`
    rows,             // its rows, written out if it is sparse
    sparse_times,     // the rows of input %*% right, where `input` is sparse
    entries,          // its cells at the driver's entries, broadcast if it is a vector
    sampled_product,  // those of input %*% t(right)
  };
  bool operator==(const Feed&) const = default;

  Does does = Does::whole;
  int input = 0;
  int right = -1;
};

// How a kernel's output becomes the step's.
struct Sink {
  enum class Does : std::uint8_t {
    rows,                     // as it is
    total,                    // by `reduction` of what it is over each range of rows or entries
    sparse_transposed_times,  // t(other) %*% its rows, where `other` is sparse
    // The output has a value for each entry of the driver. With `fill` in the other cells, it is a matrix S.
    entries,           // S
    row_totals,        // `reduction` along the rows of S,
    column_totals,     // or down its columns
    times,             // S %*% other
    transposed_times,  // t(S) %*% other
  };

  Does does = Does::rows;
  Reduction reduction = Reduction::sum;
  double fill = 0;
  int other = -1;  // among the step's inputs
};

struct KernelStep {
  Kernel kernel;
  std::vector<double> literals;
  // What the pass covers. A flat pass takes each of the rows x cols cells for a row; for the others, `cols` is the
  // widest.
  Size rows;
  Size cols;
  bool flat = false;
  std::vector<Shape> shapes;  // of the outputs
  std::vector<Feed> feeds;    // by operand of the kernel
  std::vector<Sink> sinks;    // by output
  int driver = -1;            // the input whose entries a flat pass takes for its rows, if any
  bool expects_sparse = false;
};

struct Step {
  std::variant<OperatorStep, SizeStep, KernelStep> does;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<Slot> finished;      // slots that nothing needs after this step
  const ir::Site* site = nullptr;  // in the region
  // For people: a title such as "row(X, w)", and under it what a kernel computes.
  std::vector<std::string> description;
};

// What a plan takes for granted about sizes, beyond its signature.
struct SizeRules {
  // Further symbols, numbered on from the signature's: each is the sum of these sizes.
  std::vector<std::vector<Size>> sums;
  // If a pair turns out unequal, the region has a shape error, and the unfused plan must run to report it.
  std::vector<std::pair<Size, Size>> equal;
};

// How to run a region on inputs of one signature.
struct Plan {
  SizeRules sizes;
  std::vector<Value> constants;
  std::vector<Step> steps;
  std::vector<Slot> outputs;  // one per output of the region; a slot may appear twice
  std::vector<Shape> shapes;  // by slot; an unfused plan knows none, and takes all for numbers
  std::string choice;         // for people: how it compares with the other plans, if there were any
};

// The region's instructions as they stand. Right for any inputs, and reports any error in their own terms.
Plan plan_unfused(const ir::Region& region);

// The region rewritten and fused. Falls back on plan_unfused where the signature shows that it cannot be.
Plan plan_fused(const ir::Region& region, const Signature& signature);

// "X: n x 4, w: 4 x 1"
std::string describe(const ir::Region& region, const Signature& signature);

}  // namespace fanfold::fusion
