#pragma once

#include <string_view>

#include "ir/program.h"

namespace fanfold::dml {

// Records an option from a loop's header. `value` is a number, or a string for a bare word. All options but `check`
// are hints, so a value that means nothing here is ignored.
void set_parfor_option(ir::Parfor& parfor, std::string_view name, const Value& value);

}  // namespace fanfold::dml
