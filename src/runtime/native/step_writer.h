#pragma once

#include <utility>
#include <vector>

#include "jit/loop_kernel.h"

namespace fanfold::runtime::native {

// The value of a step.
struct Number {
  int step = -1;
};

// Appends steps to a loop's kernel.
class StepWriter {
 public:
  using Step = jit::LoopKernel::Step;
  using Does = Step::Does;

  Number add(Step step) {
    steps_.push_back(std::move(step));
    return {static_cast<int>(steps_.size()) - 1};
  }

  Number constant(double value) { return add({.constant = value}); }
  // An operand is a Number or a double.
  template <class... Operands>
  Number cell(CellOp op, Operands... operands) {
    return add({.does = Does::cell, .cell = op, .inputs = {step_of(operands)...}});
  }
  Number is_below(Number value, double size) { return cell(CellOp::less, cell(CellOp::abs, value), size); }
  void set(int variable, Number value) { add({.does = Does::set, .number = variable, .inputs = {value.step}}); }

  int new_label() { return labels_++; }
  void place(int label) { add({.does = Does::label, .label = label}); }
  void jump(int label) { add({.does = Does::jump, .label = label}); }

  // Checks that fail go to a label that is made when the first one needs it.
  int failure() { return failure_ >= 0 ? failure_ : failure_ = new_label(); }
  void require(Number condition) { add({.does = Does::require, .label = failure(), .inputs = {condition.step}}); }
  // That label, or -1 if none was needed. Later checks get another.
  int take_failure() { return std::exchange(failure_, -1); }

  std::vector<Step> take_steps() { return std::move(steps_); }

 private:
  static int step_of(Number value) { return value.step; }
  int step_of(double value) { return constant(value).step; }

  std::vector<Step> steps_;
  int labels_ = 0;
  int failure_ = -1;
};

}  // namespace fanfold::runtime::native
