#include "dml/program_builder.h"

#include "base/counted.h"
#include "base/error.h"
#include "dml/diagnostic.h"
#include "dml/lowering.h"

namespace fanfold::dml {

std::uint32_t ProgramBuilder::number_of(ScriptFunction function, std::size_t results) {
  const auto next = static_cast<std::uint32_t>(reached_.size() + 1);
  const auto [found, is_new] = numbers_.try_emplace({function.definition, results}, next);
  if (is_new) reached_.emplace_back(function, results);
  return found->second;
}

void ProgramBuilder::count_instruction(const SourceSpan& span) {
  // Each takes about 2 KB to compile. A short script can come to many, since a default is spelled out at every call.
  constexpr std::int64_t kMostInstructions = 500'000;
  if (++instructions_ <= kMostInstructions) return;
  reject(span, text("the program has more than {} operations by this point", with_separators(kMostInstructions)),
         "write what repeats as a loop, and keep data in a file");
}

ir::Program ProgramBuilder::finish(ir::Function entry) {
  ir::Program program;
  program.functions.push_back(std::move(entry));
  // Lowering one function may reach more.
  for (std::size_t i = 0; i < reached_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    const auto [function, results] = reached_[i];
    program.functions.push_back(Lowering(*this, *function.module).lower_function(*function.definition, results));
  }
  return program;
}

void check_functions(const Module& module, Modules& modules, const ScriptArguments& arguments) {
  ProgramBuilder discarded(modules, arguments);
  for (const FunctionDefinition& function : module.script.functions) {
    try {
      Lowering(discarded, module).lower_function(function, function.results.size());
      Lowering(discarded, module).check_defaults(function);
    } catch (const Unavailable&) {
      continue;  // it will be thrown again if the function is reached
    }
  }
}

}  // namespace fanfold::dml
