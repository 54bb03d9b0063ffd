#pragma once

#include <span>

#include "ir/program.h"

namespace fanfold::runtime {

// Rethrows the exception being handled as a ScriptFailure, or a ScriptError if it was an InputError, that shows `site`
// and the chain of calls. `calls` are those that were not inlined, outermost first. Other exceptions pass unchanged.
[[noreturn]] void rethrow_at(const ir::Site& site, std::span<const ir::Site::Call> calls);

}  // namespace fanfold::runtime
