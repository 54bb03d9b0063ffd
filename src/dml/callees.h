#pragma once

#include <variant>

#include "dml/modules.h"
#include "dml/syntax.h"
#include "matrix/operator.h"

namespace fanfold::dml {

// A builtin of SystemDS's that fanfold lacks.
struct MissingBuiltin {};

using Callee = std::variant<ScriptFunction, const Operator*, MissingBuiltin>;

// What `call` means where it is written, in `caller`: a function of that file, else an operator, else a script builtin
// of the user's library, else a bundled function. Bundled files do not see the library. Of two operators with one
// name, it is the one that best suits the number of arguments.
Callee resolve_callee(const Call& call, const Module& caller, Modules& modules);

// The operator of that name, also if it is one that a script cannot call.
const Operator& language_operator(std::string_view name);

}  // namespace fanfold::dml
