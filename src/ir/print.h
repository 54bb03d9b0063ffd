#pragma once

#include <span>
#include <string>

#include "base/function_ref.h"
#include "ir/program.h"

namespace fanfold::ir {

// The program as indented text. `describe_region` gives the lines that go under each region.
std::string to_text(const Program& program, FunctionRef<std::vector<std::string>(const Region&)> describe_region);

// "a + b", "t(a) %*% b" or "exp(a)". An operand that is left out is an empty string.
std::string call_text(const Operator& op, std::span<const std::string> operands);
// Whether call_text needs brackets to be an operand of another such call.
bool is_written_as_symbol(const Operator& op);
std::string constant_text(const Value& constant);

}  // namespace fanfold::ir
