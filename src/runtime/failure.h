#pragma once

#include <exception>
#include <vector>

#include "ir/program.h"

namespace fanfold::runtime {

// An error with its place. A parallel loop's worker throws it, and each interpreter that it passes adds its calls.
struct Interruption {
  std::exception_ptr error;
  const ir::Site* site = nullptr;
  std::vector<ir::Site::Call> calls;  // those that were not inlined, outermost first
};

// Throws a ScriptFailure, or a ScriptError for an InputError, that shows the place and the chain of calls. Other
// exceptions pass unchanged.
[[noreturn]] void report(const Interruption& interruption);

}  // namespace fanfold::runtime
