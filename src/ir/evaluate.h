#pragma once

#include <optional>
#include <span>
#include <vector>

#include "matrix/operator.h"

// Asking an operator itself about scalars, so that no pass has to repeat its rules.
namespace fanfold::ir {

// The result of an operator with no effects, or nothing if it fails.
std::optional<Value> try_evaluate(const Operator& op, std::vector<Value> arguments);

Type type_of(const Value& value);
bool is_scalar(Type type);

// What a cell operator gives for scalars of these types. Type::scalar if that cannot be told.
Type scalar_result_type(const Operator& op, std::span<const Type> operands);

}  // namespace fanfold::ir
