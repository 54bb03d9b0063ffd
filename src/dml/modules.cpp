#include "dml/modules.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "dml/bundled.h"
#include "dml/compile.h"
#include "dml/diagnostic.h"
#include "dml/lexer.h"
#include "dml/parser.h"
#include "dml/script_text.h"

namespace fanfold::dml {
namespace {

namespace fs = std::filesystem;

std::string real_path(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? path : real.string();
}

std::string locate(const Import& import, const Library& library) {
  std::string path = (fs::path(import.folder) / import.path).string();
  std::error_code ignored;
  if (fs::exists(path, ignored)) return path;
  return library.sourced_file(path).value_or(library.sourced_file(import.path).value_or(path));
}

SourceFile read_import(const Import& import, const std::string& path, const Library& library) {
  try {
    return read_script(path);
  } catch (const InputError& error) {
    const fs::path folder = fs::path(import.path_span.file->name).parent_path();
    std::error_code ignored;
    std::string help;
    if (!folder.empty() && fs::is_regular_file(folder / import.path, ignored)) {
      help = text("a path starts at the working folder, not at this file: write `{}`, or `setwd(\"{}\")` first",
                  (folder / import.path).string(), folder.string());
    } else if (import.path.starts_with("nn/") || import.path.starts_with("scripts/")) {
      help = library.empty() ? "for a file that comes with SystemDS, pass its `scripts` folder with --library"
                             : "it is in neither the working folder nor the library";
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
  const Origin origin = library_.holds(file.name) ? Origin::library : Origin::user;
  return load(std::move(file), origin);
}

const Module& Modules::load(SourceFile file, Origin origin) {
  const std::size_t first = modules_.size();
  try {
    const std::string path = real_path(file.name);
    const Module& loaded = parse(std::move(file), origin);
    if (origin == Origin::library) by_real_path_[path] = &loaded;
    // Each import adds its file to the end of the queue, unless it has been seen.
    for (std::size_t next = first; next < modules_.size(); ++next) {
      Module& module = modules_[next];
      for (const Import& import : module.script.imports) {
        const Module* target = &imported(import);
        const Module* named = module.namespaces.emplace(import.alias.text, target).first->second;
        if (named != target)
          reject(import.alias.span, text("`{}` already names `{}`", import.alias.text, named->script.file->name));
      }
    }
    return loaded;
  } catch (...) {
    std::erase_if(by_real_path_, [&](const auto& entry) { return entry.second->number >= first; });
    while (modules_.size() > first) modules_.pop_back();
    throw;
  }
}

const Module& Modules::load_builtin(const std::string& path) {
  const auto known = by_real_path_.find(real_path(path));
  return known != by_real_path_.end() ? *known->second : load(read_script(path), Origin::library);
}

std::optional<ScriptFunction> Modules::script_builtin(std::string_view name) {
  const std::optional<std::string> path = library_.builtin_file(name);
  if (!path) return std::nullopt;
  const Module& module = load_builtin(*path);
  const auto entry = [&](std::string_view prefix) { return module.find(text("{}{}", prefix, name)); };
  if (entry("m_") != nullptr) return ScriptFunction{&module, entry("m_"), entry("s_")};
  for (const std::string_view prefix : {"s_", "f_", ""}) {
    if (entry(prefix) != nullptr) return ScriptFunction{&module, entry(prefix)};
  }
  fail<InputError>("`{0}` has no entry point: it should define `m_{1}`, `s_{1}` or `f_{1}`", *path, name);
}

// What happens to be loaded plays no part, since with `eval` that depends on the order in which threads run.
std::optional<ScriptFunction> Modules::shared_function(std::string_view name, const Module& caller) {
  std::vector<std::string> builtins = library_.builtin_names();
  std::ranges::stable_partition(builtins, [&](const std::string& builtin) {
    return caller.script.file->text.find(builtin + "(") != std::string::npos;
  });
  for (const std::string& builtin : builtins) {
    try {
      const std::string path = library_.builtin_file(builtin).value_or("");
      if (read_script(path).text.find(name) == std::string::npos) continue;
      const Module& module = load_builtin(path);
      if (const FunctionDefinition* definition = module.find(name)) return ScriptFunction{&module, definition};
    } catch (const InputError&) {
      continue;  // a broken file is an error only for those who call it
    }
  }
  return std::nullopt;
}

void Modules::load_library() {
  for (const std::string& builtin : library_.builtin_names()) {
    try {
      load_builtin(library_.builtin_file(builtin).value_or(""));
    } catch (const InputError&) {
      continue;
    }
  }
}

std::optional<ScriptFunction> Modules::bundled(std::string_view name) {
  const auto files = bundled_files();
  const auto file = std::ranges::find(files, name, &BundledFile::name);
  if (file == files.end()) return std::nullopt;
  const Module& module = load_bundled(text("<library>/{}.dml", name), file->text);
  const FunctionDefinition* definition = module.find(name);
  if (definition == nullptr) bug(text("stdlib/{0}.dml does not define `{0}`", name));
  return ScriptFunction{&module, definition};
}

std::optional<ScriptFunction> Modules::bundled_helper(std::string_view name) {
  for (const BundledFile& file : helper_files()) {
    if (file.text.find(name) == std::string_view::npos) continue;
    const Module& module = load_bundled(text("<library>/shared/{}.dml", file.name), file.text);
    if (const FunctionDefinition* definition = module.find(name)) return ScriptFunction{&module, definition};
  }
  return std::nullopt;
}

const Module& Modules::load_bundled(const std::string& path, std::string_view content) {
  const Module*& module = bundled_[path];
  if (module == nullptr) module = &load({path, std::string(content)}, Origin::bundled);
  return *module;
}

Module& Modules::parse(SourceFile file, Origin origin) {
  if (origin == Origin::library) file.text = without_stray_marks({file.name, normalize_text(file.text)});
  Module& module = modules_.emplace_back(
      Module{.script = parse_script(std::move(file)), .origin = origin, .number = modules_.size()});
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
  const std::string path = locate(import, library_);
  const std::string real = real_path(path);
  if (const auto known = by_real_path_.find(real); known != by_real_path_.end()) return *known->second;
  const Module& module =
      parse(read_import(import, path, library_), library_.holds(path) ? Origin::library : Origin::user);
  by_real_path_[real] = &module;
  return module;
}

std::vector<std::string> bundled_names() {
  std::vector<std::string> names;
  for (const BundledFile& file : bundled_files()) names.emplace_back(file.name);
  return names;
}

}  // namespace fanfold::dml
