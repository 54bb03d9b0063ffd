#pragma once

#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include "ir/program.h"

namespace fanfold::runtime {

// An error with its place. A parallel loop's worker throws it, and each interpreter that it passes adds its calls.
struct Interruption {
  std::exception_ptr error;
  const ir::Site* site = nullptr;
  std::vector<ir::Site::Call> calls;              // those that were not inlined, outermost first
  std::shared_ptr<const ir::Site> received_site;  // what `site` points to, if it came from another rank
};

// Carries a failure through the machines between its place and the outermost `eval`. They pass on what is not an Error
// as it is, where each would otherwise wrap the message once more.
struct NestedFailure : std::exception {
  explicit NestedFailure(std::exception_ptr cause) : error(std::move(cause)) {}
  std::exception_ptr error;
};

// Throws a ScriptFailure, or a ScriptError for an InputError, that shows the place and the chain of calls. Other
// exceptions pass unchanged.
[[noreturn]] void report(const Interruption& interruption);

}  // namespace fanfold::runtime
