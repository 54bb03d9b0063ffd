#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "matrix/context.h"
#include "matrix/value.h"
#include "runtime/executable.h"

namespace fanfold::runtime {

// What ends a run early. Both are noticed between operators, and reported as a ScriptFailure.
struct Limits {
  double seconds = 0;  // for each run, not counting compilation; 0 is no limit
  const std::atomic<bool>* cancelled = nullptr;
};

class Interpreter;

// One thread's state for running an Executable again and again. The executable and the context must outlive it.
class Machine {
 public:
  Machine(const Executable& executable, Context& context, Limits limits = {});
  ~Machine();

  // Runs the entry function, moving from `arguments`. The results are valid until the next run, and may be moved from.
  // Throws ScriptFailure, or ScriptError if the script reads a bad file; the machine can be used again afterwards.
  std::span<Value> run(std::span<Value> arguments);

 private:
  std::unique_ptr<Interpreter> interpreter_;
};

}  // namespace fanfold::runtime
