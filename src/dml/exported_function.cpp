#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/suggest.h"
#include "dml/callees.h"
#include "dml/compile.h"
#include "dml/diagnostic.h"
#include "dml/lexer.h"
#include "dml/lowering.h"
#include "dml/signature.h"
#include "dml/workspace.h"

namespace fanfold::dml {
namespace {

bool exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

// A name that joins the library must not take over from a user's file. These two have been in it from the start.
bool is_users_file(const std::string& name) {
  std::error_code ignored;
  return name != "ols" && name != "logistic" && std::filesystem::is_regular_file(name, ignored);
}

bool is_plain_name(std::string_view name) { return std::ranges::all_of(name, is_name_character); }

[[noreturn]] void fail_to_find(const std::string& name, const Library& library) {
  std::vector<std::string> names = bundled_names();
  std::ranges::move(library.builtin_names(), std::back_inserter(names));
  const auto similar = exists(name + ".dml") ? name + ".dml" : similar_name(name, names);
  const std::string_view hint = library.empty() ? "\n  for one of SystemDS's script builtins, pass --library" : "";
  if (similar) fail<InputError>("the library has no function `{}`; did you mean `{}`?{}", name, *similar, hint);
  fail<InputError>("the library has no function `{}`; it has {}, and a function of your own is `file.dml:name`{}", name,
                   listed(names), hint);
}

// With an empty `name`, the only one.
const FunctionDefinition& choose_function(const Module& module, const std::string& name) {
  const std::string& path = module.script.file->name;
  const std::vector<std::string> names = module.function_names();
  if (names.empty()) fail<InputError>("`{}` defines no function", path);
  if (name.empty() && names.size() > 1) {
    if (!exists(path)) fail<InputError>("`{}` defines {}: choose one by its name", path, listed(names));
    fail<InputError>("`{}` defines {}: choose one, as in `{}:{}`", path, listed(names), path, names.front());
  }
  const FunctionDefinition* definition = module.find(name.empty() ? names.front() : name);
  if (definition == nullptr)
    fail<InputError>("`{}` has no function `{}`; {}", path, name, near_name_or_all(name, names, "functions in it"));
  return *definition;
}

ScriptFunction function_in(SourceFile script, const std::string& name, Modules& modules) {
  const Module& module = modules.load(std::move(script));
  const FunctionDefinition& definition = choose_function(module, name);
  check_functions(module, modules, {});
  return {&module, &definition};
}

ScriptFunction find_function(const std::string& name, Modules& modules) {
  if (!is_users_file(name)) {
    if (const auto builtin = modules.script_builtin(name)) return *builtin;
    if (const auto bundled = modules.bundled(name)) return *bundled;
  }
  if (is_plain_name(name) && !exists(name)) fail_to_find(name, modules.library());

  const std::size_t colon = name.rfind(':');
  const bool names_function = colon != std::string::npos && name.find('/', colon) == std::string::npos && !exists(name);
  if (!names_function) return function_in(read_script(name), "", modules);
  return function_in(read_script(name.substr(0, colon)), name.substr(colon + 1), modules);
}

// An entry function takes only matrices, so a number is taken out of its cell before anything reads it.
void take_as_cell(ir::Function& entry, std::size_t parameter, Type type) {
  const ir::Variable number = entry.parameters[parameter];
  entry.parameters[parameter] = entry.add_variable("cell");
  const auto prepend = [&](std::string_view name, ir::Variable input) {
    entry.body.insert(entry.body.begin(), {ir::Instruction{.action = ir::Instruction::Action::apply,
                                                           .op = &language_operator(name),
                                                           .inputs = {ir::Operand::of(input)},
                                                           .outputs = {number}}});
  };
  if (type == Type::boolean) prepend("as.logical", number);
  prepend("as.scalar", entry.parameters[parameter]);
}

}  // namespace

struct ExportedFunction::State {
  explicit State(Library library) : workspace(std::move(library), {}) {}

  Workspace workspace;
  ScriptFunction function;
  Signature signature;

  static ExportedFunction found_by(Library library, FunctionRef<ScriptFunction(Modules&)> find) {
    auto state = std::make_shared<State>(std::move(library));
    state->function = find(state->workspace.modules_);
    state->signature = signature_of(*state->function.definition);
    ExportedFunction found;
    found.state_ = std::move(state);
    return found;
  }
};

ExportedFunction ExportedFunction::find(const std::string& name, Library library) {
  return State::found_by(std::move(library), [&](Modules& modules) { return find_function(name, modules); });
}

ExportedFunction ExportedFunction::find_in(SourceFile script, const std::string& name, Library library) {
  return State::found_by(std::move(library),
                         [&](Modules& modules) { return function_in(std::move(script), name, modules); });
}

const Signature& ExportedFunction::signature() const { return state_->signature; }

Workspace& ExportedFunction::workspace() const { return state_->workspace; }

ir::Program ExportedFunction::compile_call(const std::vector<std::optional<Binding>>& bindings) const {
  const Signature& signature = state_->signature;
  if (bindings.size() != signature.inputs.size()) bug("a call needs an entry for each input");
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    if (!bindings[i] && !signature.inputs[i].has_default)
      fail<InputError>("`{}` needs an argument for `{}`", signature.name, signature.inputs[i].name);
  }
  return state_->workspace.compile_call(state_->function, bindings);
}

ir::Program Workspace::compile_call(ScriptFunction function, const std::vector<std::optional<Binding>>& bindings) {
  std::vector<Index> columns;
  std::vector<std::pair<std::size_t, Type>> cells;
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    if (!bindings[i] || std::holds_alternative<Value>(*bindings[i])) continue;
    const auto* matrix = std::get_if<Columns>(&*bindings[i]);
    if (matrix == nullptr) cells.emplace_back(columns.size(), function.definition->parameters[i].type);
    columns.push_back(matrix != nullptr ? matrix->count : 1);
  }

  ir::Program program = build([&](ProgramBuilder& builder) {
    ir::Function entry = Lowering(builder, *function.module).lower_entry(*function.definition, bindings);
    for (const auto& [parameter, type] : cells) take_as_cell(entry, parameter, type);
    return entry;
  });
  program.entry_columns = std::move(columns);
  return program;
}

}  // namespace fanfold::dml
