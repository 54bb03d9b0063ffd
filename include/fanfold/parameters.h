#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "fanfold/apply.h"

namespace [[gnu::visibility("default")]] fanfold {

enum class ParameterType : std::uint8_t { matrix, real, integer, boolean, string, other };

// What the function that `options` names declares, for a host that has to spell its own values as arguments. Throws
// InputError as `apply` would, if there is no such function.
std::map<std::string, ParameterType> parameter_types(const ApplyOptions& options);

}  // namespace fanfold
