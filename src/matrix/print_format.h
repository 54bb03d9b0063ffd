#pragma once

#include <span>
#include <string>
#include <string_view>

#include "matrix/value.h"

namespace fanfold {

// Fills in a Java-style format such as "%5d: %.3f". It knows %d %x %f %e %g %s %b %n and %%, with the flags
// `-+0, ` and a width and a precision. Throws JobError if the values do not match it.
std::string fill_format(std::string_view format, std::span<const Value> values);

}  // namespace fanfold
