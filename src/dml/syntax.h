#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/source.h"
#include "matrix/operator.h"
#include "matrix/value.h"

// A script as it was written, with no name resolved.
namespace fanfold::dml {

// How deeply expressions and statements may nest, which bounds the stack that any walk over them needs.
inline constexpr int kDeepestNesting = 1000;

struct Name {
  std::string text;
  SourceSpan span;
};

struct Expression;
using Subexpression = std::unique_ptr<Expression>;

struct Literal {
  Value value;
};

struct Reference {
  std::string variable;
};

struct ScriptArgument {
  std::string name;  // without the `$`
};

struct Unary {
  CellOp op;
  Subexpression operand;
};

// Binary operators, applied from left to right. It is flat so that a long sum is not a deep tree.
struct Chain {
  struct Step {
    std::optional<CellOp> op;  // empty for `%*%`
    SourceSpan symbol;
    Subexpression right;
  };

  Subexpression first;
  std::vector<Step> steps;
};

struct Argument {
  std::optional<Name> name;
  Subexpression value;
};

struct Call {
  Name callee;
  std::vector<Argument> arguments;
  SourceSpan span;
};

// One dimension of an index: everything, `first` alone, or `first:last`.
struct Range {
  Subexpression first;
  Subexpression last;
};

struct Subscript {
  Range rows;
  Range cols;
};

struct Indexing {
  Subexpression target;
  Subscript subscript;
};

// `[a, b]`, which gives a shape to a convolution.
struct OptionList {
  std::vector<Expression> entries;
};

struct Expression {
  std::variant<Literal, Reference, ScriptArgument, Unary, Chain, Call, Indexing, OptionList> is;
  SourceSpan span;
};

struct Statement;
using Block = std::vector<Statement>;

struct Target {
  Name variable;
  std::optional<Subscript> subscript;
  SourceSpan span;
};

struct Assignment {
  Target target;
  Expression value;
  std::optional<SourceSpan> adds;  // the `+=`
};

// `[a, b] = f(...)`, or with no targets a bare call.
struct CallStatement {
  std::vector<Target> targets;
  Call call;
};

struct If {
  Expression condition;
  Block then;
  Block otherwise;
};

struct While {
  Expression condition;
  Block body;
};

struct For {
  Name counter;
  Subexpression first;
  Subexpression last;
  Subexpression step;  // null if left out
  SourceSpan bounds;
  bool parallel = false;
  std::vector<Argument> options;  // each has a name, and a value that is never evaluated
  Block body;
};

struct Statement {
  std::variant<Assignment, CallStatement, If, While, For> is;
};

// A parameter or a result.
struct Declaration {
  Name name;
  Type type = Type::any;
  bool is_frame = false;
  Subexpression default_value;
};

struct FunctionDefinition {
  Name name;
  std::vector<Declaration> parameters;
  std::vector<Declaration> results;
  Block body;
  bool is_external = false;
  SourceSpan span;
  SourceSpan preamble;  // the comments and spaces between the token before and the name
};

// `source("path") as alias`
struct Import {
  std::string path;
  std::string folder;  // of the last `setwd`
  SourceSpan path_span;
  Name alias;
};

struct Script {
  std::shared_ptr<const SourceFile> file;
  std::vector<Import> imports;
  std::vector<FunctionDefinition> functions;
  Block statements;
};

inline std::vector<std::string> names_of(const std::vector<Declaration>& declarations) {
  std::vector<std::string> names;
  names.reserve(declarations.size());
  for (const Declaration& declaration : declarations) names.push_back(declaration.name.text);
  return names;
}

}  // namespace fanfold::dml
