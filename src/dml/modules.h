#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dml/library.h"
#include "dml/syntax.h"

namespace fanfold::dml {

// Whose a file is: the user's, of a tree given by --library, or fanfold's own.
enum class Origin : std::uint8_t { user, library, bundled };

// A parsed file, with the names that it can see.
struct Module {
  // Null if the file has no such function.
  [[nodiscard]] const FunctionDefinition* find(std::string_view name) const;
  // In the order written.
  [[nodiscard]] std::vector<std::string> function_names() const;

  Script script;
  Origin origin = Origin::user;
  std::size_t number = 0;  // among the Modules
  std::map<std::string, const FunctionDefinition*, std::less<>> functions;
  std::map<std::string, const Module*, std::less<>> namespaces;
};

struct ScriptFunction {
  const Module* module = nullptr;
  const FunctionDefinition* definition = nullptr;
  // Of a script builtin with two entry points: the one to call instead if the first argument is not a matrix.
  const FunctionDefinition* unless_matrix = nullptr;
};

// Owns the files of one program, and parses each once. Files may source one another in a cycle.
class Modules {
 public:
  explicit Modules(Library library = {}) : library_(std::move(library)) {}

  [[nodiscard]] const Library& library() const { return library_; }
  [[nodiscard]] const std::deque<Module>& loaded() const { return modules_; }

  // Parses `file` and every file that it sources, directly or not. If that throws, none of them is kept.
  const Module& load(SourceFile file);
  // The entry point of the library's `builtin/<name>.dml`.
  std::optional<ScriptFunction> script_builtin(std::string_view name);
  // A function of any of those files, which share one namespace. Files that `caller` calls into come first.
  std::optional<ScriptFunction> shared_function(std::string_view name, const Module& caller);
  std::optional<ScriptFunction> bundled(std::string_view name);
  // A function of stdlib/shared/.
  std::optional<ScriptFunction> bundled_helper(std::string_view name);
  // Loads all of the library's script builtins, but for those that do not parse.
  void load_library();

 private:
  const Module& load(SourceFile file, Origin origin);
  const Module& load_builtin(const std::string& path);
  const Module& load_bundled(const std::string& path, std::string_view content);
  Module& parse(SourceFile file, Origin origin);
  const Module& imported(const Import& import);

  Library library_;
  std::deque<Module> modules_;
  std::map<std::string, const Module*, std::less<>> by_real_path_;
  std::map<std::string, const Module*, std::less<>> bundled_;
};

std::vector<std::string> bundled_names();

}  // namespace fanfold::dml
