#include "dml/workspace.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "base/script_error.h"
#include "dml/lowering.h"

namespace fanfold::dml {
namespace {

// It has no place of its own: the `eval` that makes it supplies one when it fails.
Call call_of(const NamedFunction& function, const std::vector<std::string>& argument_names) {
  Call call{.callee = {function.name}};
  for (const std::string& name : argument_names) {
    const Reference position{std::to_string(call.arguments.size())};
    call.arguments.push_back(
        {name.empty() ? std::nullopt : std::optional(Name{name}), std::make_unique<Expression>(Expression{position})});
  }
  return call;
}

// SystemDS names a sourced file's function by the path, as in "nn/layers/relu.dml::forward".
std::optional<ScriptFunction> find_by_path(std::string_view name, const Module& module) {
  for (const Import& import : module.script.imports) {
    const std::string prefix = import.path + "::";
    if (!name.starts_with(prefix)) continue;
    const Module* sourced = module.namespaces.at(import.alias.text);
    if (const auto* definition = sourced->find(name.substr(prefix.size()))) return ScriptFunction{sourced, definition};
  }
  return std::nullopt;
}

bool declares(const Module& module, std::string_view name) {
  const std::size_t colons = name.find("::");
  return colons == std::string::npos ? module.find(name) != nullptr
                                     : module.namespaces.contains(name.substr(0, colons));
}

// A name that reaches a library function as a string was chosen by the job's script, so that is asked first.
Callee resolve_named(const Call& call, const NamedFunction& function, Modules& modules) {
  const Module& writer = modules.loaded().at(static_cast<std::size_t>(function.scope));
  const Module& script = modules.loaded().front();
  const bool writer_first = writer.origin == Origin::user;
  for (const Module* module : {writer_first ? &writer : &script, writer_first ? &script : &writer}) {
    if (declares(*module, function.name)) return resolve_callee(call, *module, modules);
    if (const auto sourced = find_by_path(function.name, *module)) return *sourced;
  }
  return resolve_callee(call, writer.origin == Origin::bundled ? script : writer, modules);
}

// A mistake in a file stays a ScriptError. One in the call, which has no place, is a failure of the running script.
template <class Step>
auto as_part_of_eval(const Step& step) {
  try {
    return step();
  } catch (const ScriptError& error) {
    if (error.summary() != error.what()) throw;
    throw JobError(error.what());
  }
}

}  // namespace

ir::Program Workspace::build(FunctionRef<ir::Function(ProgramBuilder&)> lower_entry) {
  const std::scoped_lock lock(mutex_);
  ProgramBuilder builder(modules_, arguments_);
  ir::Program program = builder.finish(lower_entry(builder));
  builder.findings().uses_eval |= findings_.uses_eval;
  findings_ = std::move(builder.findings());
  return program;
}

const Module& Workspace::load_script(SourceFile script) {
  const Module& module = modules_.load(std::move(script));
  check_functions(module, modules_, arguments_);
  return module;
}

const Module& Workspace::load_functions(SourceFile script) {
  const std::scoped_lock lock(mutex_);
  return load_script(std::move(script));
}

ir::Program Workspace::compile_script(SourceFile script) {
  return build(
      [&](ProgramBuilder& builder) { return Lowering(builder, load_script(std::move(script))).lower_top_level(); });
}

std::vector<Unsupported> Workspace::check_script(SourceFile script) {
  build([&](ProgramBuilder& builder) {
    const Module& module = load_script(std::move(script));
    for (const FunctionDefinition& function : module.script.functions) {
      if (!module.script.statements.empty()) break;
      builder.number_of({&module, &function}, function.results.size());
      Lowering(builder, module).check_defaults(function);
    }
    return Lowering(builder, module).lower_top_level();
  });
  const std::scoped_lock lock(mutex_);
  std::vector<Unsupported> found = findings_.unsupported;
  const auto place = [](const Unsupported& each) { return std::tie(each.span.file->name, each.span.begin); };
  std::ranges::stable_sort(found, {}, place);
  found.erase(std::ranges::unique(found, {}, place).begin(), found.end());
  return found;
}

bool Workspace::takes_one_list(const NamedFunction& function) {
  const std::scoped_lock lock(mutex_);
  const Callee callee = as_part_of_eval([&] { return resolve_named(call_of(function, {""}), function, modules_); });
  const auto* found = std::get_if<ScriptFunction>(&callee);
  if (found == nullptr) return false;
  const std::vector<Declaration>& parameters = found->definition->parameters;
  return parameters.size() == 1 && parameters.front().type == Type::list;
}

ir::Program Workspace::compile_eval(const NamedFunction& function, const std::vector<std::string>& argument_names) {
  const Call call = call_of(function, argument_names);
  return as_part_of_eval([&] {
    return build([&](ProgramBuilder& builder) {
      const Callee callee = resolve_named(call, function, modules_);
      return Lowering(builder, modules_.loaded().front()).lower_evaluated(call, callee, function.all_results);
    });
  });
}

std::vector<const Module*> Workspace::dependencies() {
  const std::scoped_lock lock(mutex_);
  if (findings_.uses_eval) modules_.load_library();
  std::vector<const Module*> all;
  for (const Module& module : modules_.loaded()) all.push_back(&module);
  return all;
}

}  // namespace fanfold::dml
