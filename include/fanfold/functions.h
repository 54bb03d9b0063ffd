#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace [[gnu::visibility("default")]] fanfold {

// A function of the bundled library, as its header and the comment above it describe it.
struct FunctionDescription {
  // A parameter or a result.
  struct Entry {
    std::string name;
    std::string type;                         // as DML spells it
    std::optional<std::string> default_text;  // the expression, as it is written
    std::string meaning;
  };

  std::string name;
  std::string summary;  // one line
  std::string details;  // paragraphs of one line each, joined by newlines
  std::vector<Entry> parameters;
  std::vector<Entry> results;
};

// In alphabetical order.
std::vector<FunctionDescription> library_functions();

// Throws InputError, with the nearest name, if the library has no such function.
FunctionDescription library_function(std::string_view name);

}  // namespace fanfold
