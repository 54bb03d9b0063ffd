#include "fanfold/parameters.h"

#include "base/parallel.h"
#include "jobs/apply/call.h"

namespace fanfold {
namespace {

ParameterType public_type(Type type) {
  switch (type) {
    case Type::matrix: return ParameterType::matrix;
    case Type::real: return ParameterType::real;
    case Type::integer: return ParameterType::integer;
    case Type::boolean: return ParameterType::boolean;
    case Type::string: return ParameterType::string;
    default: return ParameterType::other;
  }
}

}  // namespace

std::map<std::string, ParameterType> parameter_types(const ApplyOptions& options) {
  std::map<std::string, ParameterType> types;
  // The parser needs the stack of a job's thread.
  run_with_threads(0, [&] {
    const dml::ExportedFunction function = jobs::find_function(options);
    for (const auto& input : function.signature().inputs) types[input.name] = public_type(input.type);
  });
  return types;
}

}  // namespace fanfold
