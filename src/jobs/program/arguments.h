#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dml/compile.h"
#include "fanfold/program.h"

namespace fanfold::jobs {

// A caller's arguments as a function's values. They may borrow the caller's memory.
struct CallArguments {
  // Throws InputError.
  CallArguments(const dml::Signature& signature, std::span<const Datum> given);

  std::vector<std::optional<Value>> values;  // for each parameter, of its type; empty where the default applies
  bool has_sparse = false;                   // whether any matrix came as compressed rows
};

// Whether a copy of `datum` keeps all its matrices alive.
bool owns_memory(const Datum& datum);

}  // namespace fanfold::jobs
