#pragma once

#include <variant>

#include "dml/modules.h"
#include "dml/syntax.h"
#include "matrix/operator.h"

namespace fanfold::dml {

using Callee = std::variant<ScriptFunction, const Operator*>;

// What `call` means where it is written, in `caller`: a function of that file, else an operator, else a function of
// the bundled library. Of two operators with one name, it is the one that best suits the number of arguments.
Callee resolve_callee(const Call& call, const Module& caller, Modules& modules);

}  // namespace fanfold::dml
