#pragma once

#include <optional>
#include <vector>

#include "fusion/plan.h"
#include "matrix/cell_loop.h"

// Short cuts for the steps of a plan whose operands are small and dense, where getting to the arithmetic would
// otherwise take longer than doing it. Each gives the bits that the long way gives, or returns false having changed
// nothing. An output overwrites the matrix in its slot, if an earlier run has left one of the right shape.
namespace fanfold::runtime {

// Whether a value that a plan has finished with stays in its slot.
bool is_worth_keeping(const fusion::Shape& shape);

// A kernel, called once for all rows.
class SmallPass {
 public:
  // Empty if the step can never be run so.
  static std::optional<SmallPass> of(const fusion::Step& step, fusion::KernelFunction function);

  bool try_to_run(Value* const* slots, const Index* symbols) const;

 private:
  static constexpr std::size_t kMostValues = 16;  // of operands, and of outputs

  struct Output {
    fusion::Slot slot;
    fusion::Shape shape;
  };

  fusion::KernelFunction function_ = nullptr;
  std::vector<double> literals_;
  std::vector<fusion::Slot> operands_;
  std::vector<Output> outputs_;
  fusion::Size rows_;
  fusion::Size cols_;
  bool is_flat_ = false;
  bool gives_numbers_ = false;
};

// A cell-wise operator on a matrix, or on that and a number or another of its shape.
class SmallCells {
 public:
  static std::optional<SmallCells> of(const fusion::Step& step);

  bool try_to_run(Value* const* slots) const;

 private:
  CellLoop loop_ = nullptr;
  fusion::Slot left_ = 0;
  fusion::Slot right_ = 0;  // the same, for an operator of one operand
  fusion::Slot output_ = 0;
};

}  // namespace fanfold::runtime
