// DML, from its bytes through the checks and every pass of the IR to bytecode. Nothing is run.
#include "dml/parser.h"
#include "dml/signature.h"
#include "dml/workspace.h"
#include "ir/print.h"
#include "runtime/bytecode.h"
#include "runtime/executable.h"
#include "targets/entries.h"

namespace fanfold::fuzz {
namespace {

constexpr std::string_view kSourced =
    "twice = function(Matrix[Double] X, Double k = 2) return (Matrix[Double] Y) { Y = k * X }";

bool sources_other_folders(const dml::Script& script) {
  for (const dml::Import& import : script.imports) {
    const std::string path = import.folder + import.path;
    if (path.find('/') != std::string::npos || path.find("..") != std::string::npos) return true;
  }
  return false;
}

void optimise(ir::Program program) {
  const runtime::Executable executable(std::move(program), {});
  ir::to_text(executable.bytecode().program, [](const ir::Region& /*region*/) { return std::vector<std::string>(); });
}

// As `apply` calls it.
void compile_function(const SourceFile& file, const dml::FunctionDefinition& definition) {
  dml::description_of(definition);
  const auto function = dml::ExportedFunction::find_in(file, definition.name.text);
  std::vector<std::optional<dml::Binding>> bindings;
  for (const dml::Signature::Input& input : function.signature().inputs) {
    std::optional<dml::Binding>& binding = bindings.emplace_back();
    if (input.has_default) continue;
    binding = input.type == Type::matrix ? dml::Binding(dml::Columns{3}) : Value(std::int64_t{2});
  }
  optimise(function.compile_call(bindings));
}

void run(std::string_view input) {
  [[maybe_unused]] static const bool is_written = (write_file("lib.dml", kSourced), true);
  const SourceFile file{"main.dml", std::string(input)};
  const dml::Script script = dml::parse_script(file);
  if (sources_other_folders(script)) return;
  const dml::ScriptArguments arguments{{"1", "3"}, {"n", "2.5"}, {"X", "x.csv"}};
  if (script.statements.empty() && !script.functions.empty()) {
    dml::Workspace({}, arguments).check_script(file);
    return compile_function(file, script.functions.front());
  }
  optimise(dml::Workspace({}, arguments).compile_script(file));
}

Seeds seeds() { return {"source('lib.dml') as lib\nprint(sum(lib::twice(rand(rows=$1, cols=2), k=$n)))"}; }

}  // namespace

Entry script() { return {'d', run, seeds}; }

}  // namespace fanfold::fuzz
