#pragma once

#include <memory>
#include <string>

#include "ir/program.h"

namespace fanfold::runtime {

struct CompileOptions {
  // Off, the program runs as it was written, one operator at a time: the oracle for the rewrites and the JIT.
  bool fuse = true;
  // Times every operator and kernel, for statistics().
  bool measure = false;
  // It will run on many groups, so a trace leaves out the steps of a run whose arguments are small.
  bool runs_are_brief = false;
};

struct Bytecode;

// An optimised program. Any number of threads may run it at once, each through its own Machine.
class Executable {
 public:
  Executable(ir::Program program, CompileOptions options);
  ~Executable();

  // The optimised program, with every plan that its regions have been given so far.
  [[nodiscard]] std::string explain() const;
  // What compiling cost, and the `costliest` operators and kernels of the Machines that have been destroyed.
  [[nodiscard]] std::string statistics(int costliest) const;

  [[nodiscard]] const Bytecode& bytecode() const { return *bytecode_; }

 private:
  std::unique_ptr<Bytecode> bytecode_;
};

}  // namespace fanfold::runtime
