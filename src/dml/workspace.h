#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "dml/compile.h"
#include "dml/program_builder.h"
#include "matrix/host.h"

namespace fanfold::dml {

// The files of one job. It outlives the compilation of the job's program, because `eval` compiles more as that runs.
// Any thread may call any method.
class Workspace {
 public:
  Workspace(Library library, ScriptArguments arguments)
      : modules_(std::move(library)), arguments_(std::move(arguments)) {}

  // The entry function is the script's top level. It has no parameters or results.
  ir::Program compile_script(SourceFile script);
  // What is unsupported within reach of the top level or, if that is empty, of any function. In order of place.
  std::vector<Unsupported> check_script(SourceFile script);

  // For a script whose functions are called from outside, and whose top level is not run.
  const Module& load_functions(SourceFile script);
  // As ExportedFunction::compile_call, with a binding or a default for each parameter.
  ir::Program compile_call(ScriptFunction function, const std::vector<std::optional<Binding>>& bindings);

  // Whether the function's one parameter is a list, which `eval` then passes whole.
  bool takes_one_list(const NamedFunction& function);
  // The entry function calls `function` with the Host's arguments, which have these names (empty for none).
  // It has one result: the first of the function's, if there is one, or else the named list of all.
  // Both throw JobError if there is no such function or the arguments do not suit it.
  ir::Program compile_eval(const NamedFunction& function, const std::vector<std::string>& argument_names);

  // The files on which the results of the programs compiled so far can depend. With `eval`, that is the whole library.
  std::vector<const Module*> dependencies();

 private:
  friend class ExportedFunction;

  ir::Program build(FunctionRef<ir::Function(ProgramBuilder&)> lower_entry);
  const Module& load_script(SourceFile script);

  std::mutex mutex_;
  Modules modules_;  // the job's own script is the first
  ScriptArguments arguments_;
  ProgramBuilder::Findings findings_;  // of the last program, but `eval` counts in any
};

}  // namespace fanfold::dml
