#include "ir/print.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "ir/parfor.h"
#include "ir/walk.h"
#include "matrix/convert.h"

namespace fanfold::ir {
namespace {

class Printer {
 public:
  Printer(const Program& program, FunctionRef<std::vector<std::string>(const Region&)> describe_region)
      : program_(program), describe_region_(describe_region) {}

  std::string print() {
    for (const Function& function : program_.functions) {
      if (function.body.empty()) continue;
      function_ = &function;
      const std::string results = function.results.empty() ? "" : " -> " + names(function.results);
      line(0, text("{}({}){}", function.name.empty() ? "main" : function.name, names(function.parameters), results));
      print(function.body, 1);
    }
    return std::move(text_);
  }

 private:
  void line(int depth, std::string_view content) { text_ += text("{:{}}{}\n", "", 2 * depth, content); }

  void print(const Body& body, int depth) {
    for (const Statement& statement : body) {
      std::visit(Match{[&](const Instruction& instruction) { print(instruction, depth); },
                       [&](const If& branch) {
                         line(depth, "if " + name(branch.condition));
                         print(branch.then, depth + 1);
                         if (!branch.otherwise.empty()) line(depth, "else");
                         print(branch.otherwise, depth + 1);
                       },
                       [&](const While& loop) {
                         line(depth, "loop");
                         print(loop.test, depth + 1);
                         line(depth + 1, "leave unless " + name(loop.condition));
                         print(loop.body, depth + 1);
                       },
                       [&](const For& loop) {
                         const std::string step = name(loop.step);
                         line(depth,
                              text("{} {} from {} to {}{}{}", loop.parallel ? "parfor" : "for", name(loop.counter),
                                   name(loop.first), name(loop.last), step.empty() ? "" : " by ", step));
                         for (const std::string& decision : describe_parfor(loop, *function_))
                           line(depth + 1, "# " + decision);
                         print(loop.body, depth + 1);
                       }},
                 statement.is);
    }
  }

  void print(const Instruction& instruction, int depth) {
    std::vector<std::string> operands;
    for (const Operand& input : instruction.inputs) operands.push_back(name(input));
    const std::string targets = instruction.outputs.empty() ? "" : names(instruction.outputs) + " = ";
    switch (instruction.action) {
      case Instruction::Action::copy: line(depth, targets + (operands[0].empty() ? "(unset)" : operands[0])); break;
      case Instruction::Action::apply: line(depth, targets + call_text(*instruction.op, operands)); break;
      case Instruction::Action::call:
        line(depth, text("{}{}({})", targets, program_.functions[instruction.callee].name, fmt::join(operands, ", ")));
        break;
      case Instruction::Action::region:
        line(depth, text("{}region({}) at {}", targets, fmt::join(operands, ", "), position_of(instruction.site.span)));
        for (const std::string& described : describe_region_(*instruction.region)) line(depth + 1, described);
        break;
    }
  }

  [[nodiscard]] std::string name(Variable variable) const { return function_->display_name(variable); }

  [[nodiscard]] std::string name(const Operand& operand) const {
    return operand.is_constant() ? constant_text(operand.constant) : name(operand.variable);
  }

  [[nodiscard]] std::string names(const std::vector<Variable>& variables) const {
    std::string joined;
    for (const Variable variable : variables) joined += (joined.empty() ? "" : ", ") + name(variable);
    return joined;
  }

  const Program& program_;
  FunctionRef<std::vector<std::string>(const Region&)> describe_region_;
  const Function* function_ = nullptr;
  std::string text_;
};

std::string range_text(const std::string& first, const std::string& last) {
  return last.empty() ? first : first + ":" + last;
}

}  // namespace

std::string to_text(const Program& program, FunctionRef<std::vector<std::string>(const Region&)> describe_region) {
  return Printer(program, describe_region).print();
}

bool is_written_as_symbol(const Operator& op) {
  return op.form == Form::product_tn || op.form == Form::product_nt ||
         std::isalpha(static_cast<unsigned char>(op.name[0])) == 0;
}

std::string call_text(const Operator& op, std::span<const std::string> operands) {
  if (op.form == Form::product_tn) return text("t({}) %*% {}", operands[0], operands[1]);
  if (op.form == Form::product_nt) return text("{} %*% t({})", operands[0], operands[1]);
  if (op.form == Form::index) {
    return text("{}[{}, {}]", operands[0], range_text(operands[1], operands[2]), range_text(operands[3], operands[4]));
  }
  if (is_written_as_symbol(op) && operands.size() == 1) return text("{}{}", op.name, operands[0]);
  if (is_written_as_symbol(op) && operands.size() == 2) return text("{} {} {}", operands[0], op.name, operands[1]);
  while (!operands.empty() && operands.back().empty()) operands = operands.first(operands.size() - 1);
  return text("{}({})", op.name, fmt::join(operands, ", "));
}

std::string constant_text(const Value& constant) {
  if (constant.is(Kind::none)) return "";
  return constant.is(Kind::string) ? text("{:?}", constant.string()) : fanfold::to_text(constant);
}

}  // namespace fanfold::ir
