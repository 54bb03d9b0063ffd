#include "dml/callees.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "dml/diagnostic.h"
#include "dml/habits.h"

namespace fanfold::dml {
namespace {

struct Alias {
  std::string_view name;
  std::string_view meaning;
};

constexpr Alias kAliases[] = {
    {"Rand", "rand"},
    {"pmin", "min"},
    {"pmax", "max"},
    {"avg", "mean"},
    {"ceiling", "ceil"},
    {"ctable", "table"},
    {"inverse", "inv"},
    {"tr", "trace"},
    {"centralMoment", "moment"},
    {"groupedAggregate", "aggregate"},
    {"is.na", "is.nan"},
    {"isNA", "is.nan"},
    {"isNaN", "is.nan"},
    {"isInf", "is.infinite"},
    {"as.boolean", "as.logical"},
    {"castAsScalar", "as.scalar"},
    {"rcm", "rowClassMeet"},
    {"FDR", "fdr"},
};

// The native builtins of SystemDS that fanfold lacks, so that none is mistaken for a typing error. The operator table
// and the libraries are asked first.
// clang-format off
constexpr std::string_view kSystemDsBuiltins[] = {
    "applySchema", "as.frame", "autoDiff", "avg_pool", "avg_pool_backward", "batch_norm2d", "batch_norm2d_backward",
    "colCountDistinctApprox", "colnames", "compress", "conv2d", "conv2d_backward_data", "conv2d_backward_filter",
    "countDistinctApprox", "decompress", "detectSchema", "dropInvalidLength", "dropInvalidType", "einsum", "federated",
    "fft", "fft_linearized", "freplicate", "getCategoricalMask", "ifft", "ifft_linearized", "interQuantile", "lineage",
    "local", "lstm", "lstm_backward", "map", "max_pool", "max_pool_backward", "paramserv", "quantize_compress", "roll",
    "rowClassMeet", "rowCountDistinctApprox", "rowcumsum", "sqrtMatrixJava", "stft", "tokenize", "transformapply",
    "transformcolmap", "transformdecode", "transformencode", "transformmeta", "typeof", "valueSwap",
};
// clang-format on

std::string_view without_alias(std::string_view name) {
  const auto* alias = std::ranges::find(kAliases, name, &Alias::name);
  return alias == std::end(kAliases) ? name : alias->meaning;
}

// By how many arguments a call misses what `op` takes.
std::size_t misfit(const Operator& op, std::size_t given) {
  const auto required = static_cast<std::size_t>(
      std::ranges::count_if(op.parameters, [](const Parameter& parameter) { return !parameter.fallback; }));
  if (given < required) return required - given;
  return op.variadic ? 0 : given - std::min(given, op.parameters.size());
}

const Operator* find_operator(std::string_view name, std::size_t arguments) {
  name = without_alias(name);
  const Operator* best = nullptr;
  for (const Operator& op : all_operators()) {
    if (op.callable && op.name == name && (best == nullptr || misfit(op, arguments) < misfit(*best, arguments)))
      best = &op;
  }
  return best;
}

std::vector<std::string> callable_names(const Module& caller, const Library& library) {
  std::vector<std::string> names = caller.function_names();
  for (const Operator& op : all_operators()) {
    if (op.callable) names.emplace_back(op.name);
  }
  for (std::string& name : library.builtin_names()) names.push_back(std::move(name));
  for (std::string& name : bundled_names()) names.push_back(std::move(name));
  return names;
}

ScriptFunction resolve_qualified(const Name& callee, std::size_t colons, const Module& caller) {
  const std::string alias = callee.text.substr(0, colons);
  const std::string name = callee.text.substr(colons + 2);
  const auto found = caller.namespaces.find(alias);
  if (found == caller.namespaces.end()) {
    std::vector<std::string> aliases;
    for (const auto& [known, module] : caller.namespaces) aliases.push_back(known);
    const std::string near = did_you_mean(alias, aliases);
    reject(callee.span, text("no file is sourced as `{}`", alias),
           near.empty() ? text("add `source(\"file.dml\") as {}`", alias) : near);
  }
  const Module& module = *found->second;
  const FunctionDefinition* definition = module.find(name);
  if (definition == nullptr) {
    reject(callee.span, text("`{}` has no function `{}`", module.script.file->name, name),
           near_name_or_all(name, module.function_names(), "functions in it"));
  }
  return {&module, definition};
}

[[noreturn]] void reject_unknown(const Name& callee, const Module& caller, const Library& library) {
  std::string help(help_for_function(callee.text));
  for (const auto& [alias, module] : caller.namespaces) {
    if (module->find(callee.text) != nullptr) help = text("did you mean `{}::{}`?", alias, callee.text);
  }
  if (help.empty()) help = did_you_mean(callee.text, callable_names(caller, library));
  if (library.empty() && help_for_function(callee.text).empty()) {
    help += text("{}f it is one of SystemDS's script builtins, pass its `scripts` folder with --library",
                 help.empty() ? "i" : " I");
  }
  reject(callee.span, text("there is no function `{}`", callee.text), help);
}

}  // namespace

Callee resolve_callee(const Call& call, const Module& caller, Modules& modules) {
  const std::string& name = call.callee.text;
  if (const std::size_t colons = name.find("::"); colons != std::string::npos)
    return resolve_qualified(call.callee, colons, caller);
  if (const FunctionDefinition* definition = caller.find(name)) return ScriptFunction{&caller, definition};
  if (const Operator* op = find_operator(name, call.arguments.size())) return op;
  const std::optional<ScriptFunction> scripted =
      caller.origin == Origin::bundled ? modules.bundled_helper(name) : modules.script_builtin(without_alias(name));
  if (scripted) return *scripted;
  const bool is_native = std::ranges::count(kSystemDsBuiltins, without_alias(name)) > 0;
  if (caller.origin == Origin::library && !is_native) {
    if (const auto function = modules.shared_function(name, caller)) return *function;
  }
  if (const auto function = modules.bundled(name)) return *function;
  if (is_native) return MissingBuiltin{};
  reject_unknown(call.callee, caller, modules.library());
}

const Operator& language_operator(std::string_view name) {
  return *std::ranges::find(all_operators(), name, &Operator::name);
}

}  // namespace fanfold::dml
