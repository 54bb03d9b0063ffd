#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "dml/assigned.h"
#include "dml/callees.h"
#include "dml/program_builder.h"
#include "dml/syntax.h"
#include "ir/program.h"

namespace fanfold::dml {

// Turns one function's syntax into instructions, in the order written, and checks its names on the way.
// An object serves for one call of a public method.
class Lowering {
 public:
  Lowering(ProgramBuilder& program, const Module& module) : program_(program), module_(&module) {}

  ir::Function lower_top_level();
  // Only the first `results` results are returned.
  ir::Function lower_function(const FunctionDefinition& definition, std::size_t results);
  // A function that does nothing but call `definition`, as ExportedFunction::compile_call describes.
  ir::Function lower_entry(const FunctionDefinition& definition, const std::vector<std::optional<Binding>>& bindings);
  // A function that makes `call`, whose arguments are references to "0", "1", ...: those that `eval` was given.
  // It returns the first result, or all of them under their names.
  ir::Function lower_evaluated(const Call& call, const Callee& callee, bool all_results);
  // Throws for a mistake in a default, which otherwise shows only when a call leaves that argument out.
  void check_defaults(const FunctionDefinition& definition);

 private:
  using Operands = std::vector<ir::Operand>;
  using Variables = std::vector<ir::Variable>;

  struct NamedVariable {
    ir::Variable variable;
    std::size_t number;  // in `assigned_`, which leaves out the temporaries
  };

  // A call whose defaults are being filled in. They see the callee's parameters in place of the caller's variables.
  struct PendingCall {
    ScriptFunction callee;
    std::vector<std::optional<ir::Operand>> inputs;
  };

  // lower_statement.cpp
  ir::Body lower_whole_body(const Block& block);
  ir::Body lower_block(const Block& block);
  void lower(const Assignment& assignment);
  void lower(const CallStatement& statement);
  void lower(const If& branch);
  void lower(const While& loop);
  void lower(const For& loop);
  void assign(const Target& target, const ir::Operand& value);
  void assign_part(const Target& target, const ir::Operand& value, const Operands& bounds);
  void enter_loop(const Block& body);

  // lower_expression.cpp. A result that takes an instruction goes to `into`, or without it to a new temporary.
  ir::Operand lower(const Expression& expression, ir::Variable into = ir::kNoVariable);
  ir::Operand lower_chain(const Chain& chain, ir::Variable into);
  Operands lower_subscript(const Subscript& subscript);
  ir::Operand lower_ifdef(const Call& call, ir::Variable into);
  [[nodiscard]] std::optional<Value> find_script_argument(const std::string& name) const;
  [[nodiscard]] Value script_argument(const std::string& name, const SourceSpan& span) const;

  // lower_call.cpp
  ir::Operand lower_call_value(const Call& call, ir::Variable into);
  void lower_call(const Call& call, const Callee& callee, Variables outputs);
  void lower_function_call(const Call& call, ScriptFunction callee, Variables outputs);
  void lower_either_call(const Call& call, ScriptFunction callee, const Variables& outputs);
  void call_with(const Call& call, ScriptFunction callee, FunctionRef<ir::Operand(std::size_t)> argument,
                 Variables outputs);
  void lower_operator_call(const Call& call, const Operator& op, Variables outputs);
  Operands lower_variadic_arguments(const Call& call, const Operator& op);
  ir::Operand lower_options(const OptionList& options, const SourceSpan& span);
  Operands lower_named_entries(const Call& call);
  ir::Operand convert_argument(ir::Operand value, ScriptFunction callee, std::size_t parameter, const SourceSpan& span);
  ir::Operand input_or_default(PendingCall& call, std::size_t parameter);
  ir::Operand read_in_default(const std::string& name, const SourceSpan& span);
  void emit_call(PendingCall call, Variables outputs, const SourceSpan& span);
  static std::size_t result_count(const Callee& callee);

  // lower_special.cpp
  Operands lower_eval_arguments(const Call& call);
  ir::Operand lower_exists_argument(const Call& call);
  void lower_missing_builtin(const Call& call, const Variables& outputs);
  void note_unsupported_settings(const Operator& op, const Operands& inputs, const SourceSpan& span);
  void emit_refusal(Unsupported unsupported, const Variables& outputs);

  // lowering.cpp
  const NamedVariable& named(const std::string& name);
  [[nodiscard]] Paths paths_setting(const std::string& name) const;
  void declare_parameters(const FunctionDefinition& definition);
  void convert_result(const FunctionDefinition& definition, const Declaration& result);
  ir::Operand read(const std::string& name, const SourceSpan& span, ir::Variable into = ir::kNoVariable);
  [[noreturn]] void reject_undefined(const std::string& name, const SourceSpan& span) const;
  [[nodiscard]] std::vector<std::string> names_set() const;
  void emit(ir::Instruction instruction);
  ir::Operand apply(const Operator& op, Operands inputs, const SourceSpan& span, ir::Variable into = ir::kNoVariable);
  ir::Operand expect(ir::Operand value, Type type, std::string what, const SourceSpan& span,
                     ir::Variable into = ir::kNoVariable);
  ir::Function finish(std::string name);

  ProgramBuilder& program_;
  const Module* module_;  // where the code being lowered was written
  ir::Function function_;
  ir::Body body_;  // the innermost, so far
  std::map<std::string, NamedVariable, std::less<>> names_;
  Assigned assigned_;
  int depth_ = 0;  // of expressions, counting through defaults

  PendingCall* pending_ = nullptr;
  std::vector<const Declaration*> open_defaults_;  // those being lowered, outermost first
  int defaults_used_ = 0;                          // within the outermost of them
};

}  // namespace fanfold::dml
