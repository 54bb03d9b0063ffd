#include "dml/modules.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "dml/bundled.h"
#include "dml/compile.h"
#include "dml/diagnostic.h"
#include "dml/parser.h"

namespace fanfold::dml {
namespace {

namespace fs = std::filesystem;

SourceFile read_import(const Import& import, const fs::path& path) {
  try {
    return read_script(path.string());
  } catch (const InputError& error) {
    const fs::path folder = fs::path(import.path_span.file->name).parent_path();
    std::error_code ignored;
    std::string help;
    if (!folder.empty() && fs::is_regular_file(folder / import.path, ignored)) {
      help = text("a path starts at the working folder, not at this file: write `{}`, or `setwd(\"{}\")` first",
                  (folder / import.path).string(), folder.string());
    }
    reject(import.path_span, error.what(), help);
  }
}

}  // namespace

const FunctionDefinition* Module::find(std::string_view name) const {
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second;
}

std::vector<std::string> Module::function_names() const {
  std::vector<std::string> names;
  names.reserve(script.functions.size());
  for (const FunctionDefinition& function : script.functions) names.push_back(function.name.text);
  return names;
}

const Module& Modules::load(SourceFile file) {
  std::size_t next = modules_.size();
  const Module& first = parse(std::move(file));
  // Each import adds its file to the end of the queue, unless it has been seen.
  for (; next < modules_.size(); ++next) {
    Module& module = modules_[next];
    for (const Import& import : module.script.imports) {
      const Module* target = &imported(import);
      const Module* named = module.namespaces.emplace(import.alias.text, target).first->second;
      if (named != target)
        reject(import.alias.span, text("`{}` already names `{}`", import.alias.text, named->script.file->name));
    }
  }
  return first;
}

std::optional<ScriptFunction> Modules::bundled(std::string_view name) {
  const auto files = bundled_files();
  const auto file = std::ranges::find(files, name, &BundledFile::name);
  if (file == files.end()) return std::nullopt;
  const Module*& module = bundled_[std::string(name)];
  if (module == nullptr) module = &load({text("<library>/{}.dml", name), std::string(file->text)});
  const FunctionDefinition* definition = module->find(name);
  if (definition == nullptr) bug(text("stdlib/{0}.dml does not define `{0}`", name));
  return ScriptFunction{module, definition};
}

Module& Modules::parse(SourceFile file) {
  Module& module = modules_.emplace_back(Module{.script = parse_script(std::move(file))});
  for (const FunctionDefinition& function : module.script.functions) {
    const auto [known, is_new] = module.functions.emplace(function.name.text, &function);
    if (!is_new) {
      reject(function.name.span, text("there is already a function named `{}`", function.name.text),
             text("the first is at {}; functions cannot be overloaded", position_of(known->second->name.span)));
    }
  }
  return module;
}

const Module& Modules::imported(const Import& import) {
  const fs::path path = fs::path(import.folder) / import.path;
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  const Module*& module = by_real_path_[(error ? path : real).string()];
  if (module == nullptr) module = &parse(read_import(import, path));
  return *module;
}

std::vector<const SourceFile*> Modules::files() const {
  std::vector<const SourceFile*> files;
  for (const Module& module : modules_) files.push_back(module.script.file.get());
  return files;
}

std::vector<std::string> bundled_names() {
  std::vector<std::string> names;
  for (const BundledFile& file : bundled_files()) names.emplace_back(file.name);
  return names;
}

}  // namespace fanfold::dml
