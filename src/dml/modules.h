#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dml/syntax.h"

namespace fanfold::dml {

// A parsed file, with the names that it can see.
struct Module {
  // Null if the file has no such function.
  [[nodiscard]] const FunctionDefinition* find(std::string_view name) const;
  // In the order written.
  [[nodiscard]] std::vector<std::string> function_names() const;

  Script script;
  std::map<std::string, const FunctionDefinition*, std::less<>> functions;
  std::map<std::string, const Module*, std::less<>> namespaces;
};

struct ScriptFunction {
  const Module* module = nullptr;
  const FunctionDefinition* definition = nullptr;
};

// Owns the files of one program, and parses each once. Files may source one another in a cycle.
class Modules {
 public:
  // Parses `file` and every file that it sources, directly or not.
  const Module& load(SourceFile file);
  // The library's function of that name, if there is one.
  std::optional<ScriptFunction> bundled(std::string_view name);
  // Of the files loaded so far, in that order.
  [[nodiscard]] std::vector<const SourceFile*> files() const;

 private:
  Module& parse(SourceFile file);
  const Module& imported(const Import& import);

  std::deque<Module> modules_;
  std::map<std::string, const Module*, std::less<>> by_real_path_;
  std::map<std::string, const Module*, std::less<>> bundled_;
};

std::vector<std::string> bundled_names();

}  // namespace fanfold::dml
