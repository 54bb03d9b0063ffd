#pragma once

#include <span>
#include <vector>

#include "fusion/plan.h"

namespace fanfold::runtime {

// Calls compiled kernels for one thread: directly on small inputs, and block by block on all threads on large ones.
class KernelLauncher {
 public:
  // `slots` holds the step's inputs, and gets its outputs. `symbols` gives the plan's sizes their values.
  void launch(const fusion::Step& step, fusion::KernelFunction function, Value* const* slots, const Index* symbols) {
    launch(step, function, slots, symbols, std::get<fusion::KernelStep>(step.does).rows.value(symbols));
  }
  // Within split::OwnRows, whatever has a row for each of the pass's has only `rows` of them.
  void launch(const fusion::Step& step, fusion::KernelFunction function, Value* const* slots, const Index* symbols,
              Index rows);

 private:
  struct Pass;
  void run_in_blocks(const Pass& pass);

  std::vector<double> numbers_;
  std::vector<const double*> operands_;
  std::vector<double*> outputs_;
};

}  // namespace fanfold::runtime
