#pragma once

#include <span>
#include <string>
#include <vector>

#include "dml/syntax.h"

namespace fanfold::dml {

// SystemDS pays no heed to names in a call of a builtin by position, and its own scripts rely on that.
enum class UnknownNames : bool { rejected, ignored };

// For each argument of `call`, the number of its parameter. Named arguments are placed first, and the others fill the
// parameters that remain, in order. Throws unless each has a parameter of its own and every required one is given.
std::vector<std::size_t> match_arguments(const Call& call, std::span<const std::string> parameters,
                                         const std::vector<bool>& required,
                                         UnknownNames unknown = UnknownNames::rejected);

}  // namespace fanfold::dml
