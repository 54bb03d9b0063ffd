#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/source.h"
#include "dml/library.h"
#include "ir/program.h"

// DML text in, checked IR out. A mistake in a script is a ScriptError; any other is an InputError.
namespace fanfold::dml {

// The text of `$name` and `$1`, by name or number, as it was given on the command line.
using ScriptArguments = std::map<std::string, std::string, std::less<>>;

SourceFile read_script(const std::string& path);

// Something that fanfold lacks. It compiles to an instruction that fails when it is reached.
struct Unsupported {
  SourceSpan span;
  std::string message;
};

class Workspace;

// What the rows of a result stand for, as the comment above its function declares.
struct RowMeaning {
  enum class Of : std::uint8_t { undeclared, terms, input_rows, future_steps };
  // The columns bound to a matrix parameter, or the one row of an intercept.
  struct Terms {
    bool is_intercept = false;
    std::string parameter;  // for an intercept: the scalar that switches it on, or empty if it is always there
  };

  Of of = Of::undeclared;
  std::vector<Terms> terms;  // in the order of the rows
};

struct Signature {
  struct Input {
    std::string name;
    Type type = Type::any;
    bool has_default = false;
    std::optional<Value> literal_default;  // present if the default is a plain literal
  };
  struct Output {
    std::string name;
    Type type = Type::any;
    RowMeaning rows;
  };

  std::string name;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
};

// A parameter's argument: a matrix that each run brings, mostly with this many columns; a number that each run brings,
// as a matrix of one cell; or a scalar that stays the same.
struct Columns {
  Index count = 0;
};
struct Cell {};
using Binding = std::variant<Columns, Cell, Value>;

// A function to be called from outside any script.
class ExportedFunction {
 public:
  // `name` is "file.dml:name", "file.dml" if that defines one function, a script builtin of `library`, or a bundled
  // function.
  static ExportedFunction find(const std::string& name, Library library = {});
  // `name` may be empty if the script defines one function.
  static ExportedFunction find_in(SourceFile script, const std::string& name, Library library = {});

  [[nodiscard]] const Signature& signature() const;
  [[nodiscard]] Workspace& workspace() const;

  // `bindings` has an entry per input, empty where the default applies. The entry function takes what each run
  // brings, in order, and returns every output, converted to its declared type.
  [[nodiscard]] ir::Program compile_call(const std::vector<std::optional<Binding>>& bindings) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace fanfold::dml
