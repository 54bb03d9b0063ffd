#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "dml/compile.h"
#include "dml/modules.h"
#include "ir/program.h"

namespace fanfold::dml {

// Gathers a program from its entry function and the functions that this can reach.
class ProgramBuilder {
 public:
  ProgramBuilder(Modules& modules, const ScriptArguments& arguments) : modules_(modules), arguments_(arguments) {}

  [[nodiscard]] Modules& modules() const { return modules_; }
  [[nodiscard]] const ScriptArguments& arguments() const { return arguments_; }

  // The number that `function` will have in the program, cut down to its first `results` results. One that the caller
  // does not take need not be set, so each count gets a version of its own.
  std::uint32_t number_of(ScriptFunction function, std::size_t results);
  // Lowers every function that has been given a number, and those that they call.
  ir::Program finish(ir::Function entry);

  // Throws once the program has too many.
  void count_instruction(const SourceSpan& span);

  // Of the code lowered so far.
  struct Findings {
    std::vector<Unsupported> unsupported;
    bool uses_eval = false;
  };
  Findings& findings() { return findings_; }

 private:
  Modules& modules_;
  const ScriptArguments& arguments_;
  Findings findings_;
  std::int64_t instructions_ = 0;
  std::vector<std::pair<ScriptFunction, std::size_t>> reached_;  // from function number 1 on: the entry is 0
  std::map<std::pair<const FunctionDefinition*, std::size_t>, std::uint32_t> numbers_;
};

// Throws for the first mistake in any function of `module`, whether or not anything calls it.
void check_functions(const Module& module, Modules& modules, const ScriptArguments& arguments);

}  // namespace fanfold::dml
