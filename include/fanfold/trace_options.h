#pragma once

#include <optional>
#include <string>

namespace [[gnu::visibility("default")]] fanfold {

// docs/tracing.md describes the flags that these stand for, and the variables that give their defaults.
struct TraceOptions {
  std::string folder;
  std::optional<double> save_at;  // seconds after the shared zero
};

}  // namespace fanfold
