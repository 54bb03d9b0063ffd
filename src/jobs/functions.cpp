#include "fanfold/functions.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "dml/bundled.h"
#include "dml/diagnostic.h"
#include "dml/parser.h"
#include "dml/signature.h"

namespace fanfold {
namespace {

FunctionDescription describe(const dml::BundledFile& file) {
  const dml::Script script = dml::parse_script({text("<library>/{}.dml", file.name), std::string(file.text)});
  for (const dml::FunctionDefinition& function : script.functions) {
    if (function.name.text == file.name) return dml::description_of(function);
  }
  bug(text("stdlib/{0}.dml does not define `{0}`", file.name));
}

bool is_before(const FunctionDescription& a, const FunctionDescription& b) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::lexicographical_compare(a.name, b.name, {}, lower, lower);
}

}  // namespace

std::vector<FunctionDescription> library_functions() {
  std::vector<FunctionDescription> functions;
  for (const dml::BundledFile& file : dml::bundled_files()) functions.push_back(describe(file));
  std::ranges::sort(functions, is_before);
  return functions;
}

FunctionDescription library_function(std::string_view name) {
  std::vector<std::string> names;
  for (const dml::BundledFile& file : dml::bundled_files()) {
    if (file.name == name) return describe(file);
    names.emplace_back(file.name);
  }
  fail<InputError>("the library has no function `{}`; {}", name, dml::near_name_or_all(name, names, "functions in it"));
}

}  // namespace fanfold
