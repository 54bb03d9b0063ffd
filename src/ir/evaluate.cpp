#include "ir/evaluate.h"

#include "base/error.h"

namespace fanfold::ir {

std::optional<Value> try_evaluate(const Operator& op, std::vector<Value> arguments) {
  std::vector<Value*> pointers;
  pointers.reserve(arguments.size());
  for (Value& argument : arguments) pointers.push_back(&argument);
  Context context;
  try {
    return op.run(Arguments(op, pointers, 0, context));
  } catch (const Error&) {
    return std::nullopt;
  }
}

Type type_of(const Value& value) {
  switch (value.kind()) {
    case Kind::none: return Type::any;
    case Kind::boolean: return Type::boolean;
    case Kind::integer: return Type::integer;
    case Kind::real: return Type::real;
    case Kind::string: return Type::string;
    case Kind::list: return Type::list;
    case Kind::matrix: return Type::matrix;
  }
  bug("a value of no kind");
}

bool is_scalar(Type type) { return type != Type::any && type != Type::list && type != Type::matrix; }

Type scalar_result_type(const Operator& op, std::span<const Type> operands) {
  std::vector<Value> samples;
  for (const Type type : operands) {
    switch (type) {
      case Type::boolean: samples.emplace_back(true); break;
      case Type::integer: samples.emplace_back(std::int64_t{2}); break;
      case Type::real: samples.emplace_back(2.0); break;
      default: return Type::scalar;
    }
  }
  const std::optional<Value> result = try_evaluate(op, std::move(samples));
  return result ? type_of(*result) : Type::scalar;
}

}  // namespace fanfold::ir
