#include <set>

#include "base/counted.h"
#include "base/error.h"
#include "dml/diagnostic.h"
#include "dml/parser.h"
#include "matrix/number_text.h"

namespace fanfold::dml {
namespace {

// Of parameters, and again of results. Each call goes over them all.
constexpr std::int64_t kMostDeclarations = 1000;

struct TypeName {
  std::string_view name;
  Type type;
};

constexpr TypeName kValueTypes[] = {{"Double", Type::real},     {"Integer", Type::integer}, {"Int", Type::integer},
                                    {"Boolean", Type::boolean}, {"String", Type::string},   {"Unknown", Type::any}};
constexpr TypeName kContainers[] = {
    {"Matrix", Type::matrix}, {"List", Type::list}, {"Scalar", Type::scalar}, {"Frame", Type::any}};

const TypeName* find_type(std::span<const TypeName> types, std::string_view name) {
  for (const TypeName& type : types) {
    if (equal_but_for_case(type.name, name)) return &type;
  }
  return nullptr;
}

const TypeName& resolve_type(std::span<const TypeName> types, const Name& name) {
  if (const TypeName* type = find_type(types, name.text)) return *type;
  std::vector<std::string> names;
  for (const TypeName& type : types) names.emplace_back(type.name);
  reject(name.span, text("`{}` is not a type", name.text), near_name_or_all(name.text, names, "types here"));
}

void parse_type(TokenStream& tokens, Declaration& declaration) {
  const Name outer = tokens.expect_name("a type");
  if (tokens.at(",") || tokens.at(")") || tokens.at("=") || tokens.at(":")) {
    if (find_type(kValueTypes, outer.text) != nullptr) tokens.unexpected("a name after the type");
    reject(outer.span, text("`{}` needs a type", outer.text),
           text("write `Matrix[Double] {0}` or `Double {0}`, for example", outer.text));
  }
  if (!tokens.take_if("[")) {
    if (const TypeName* container = find_type(kContainers, outer.text)) {
      tokens.unexpected("`[`",
                        text("write `{}[{}]`", container->name, container->type == Type::list ? "Unknown" : "Double"));
    }
    declaration.type = resolve_type(kValueTypes, outer).type;
    return;
  }
  const TypeName& container = resolve_type(kContainers, outer);
  const Type content = resolve_type(kValueTypes, tokens.expect_name("a type")).type;
  tokens.expect("]");
  declaration.type = container.type == Type::scalar && content != Type::any ? content : container.type;
  declaration.is_frame = container.name == "Frame";
}

enum class Declaring : std::uint8_t { parameters, results };

std::vector<Declaration> parse_declarations(TokenStream& tokens, Declaring declaring) {
  const std::string_view noun = declaring == Declaring::parameters ? "parameter" : "result";
  const Token& opener = tokens.expect("(");
  std::vector<Declaration> declarations;
  if (tokens.take_if(")")) return declarations;
  std::set<std::string> seen;
  do {
    if (std::ssize(declarations) == kMostDeclarations) {
      reject(tokens.span_of(tokens.peek()), text("a function may have at most {}", counted(kMostDeclarations, noun)),
             "pass them in a list");
    }
    Declaration& declaration = declarations.emplace_back();
    parse_type(tokens, declaration);
    declaration.name = tokens.expect_variable(text("the {}'s name", noun));
    if (!seen.insert(declaration.name.text).second)
      reject(declaration.name.span, text("there is already a {} named `{}`", noun, declaration.name.text));
    if (tokens.at("=") && declaring == Declaring::results)
      tokens.unexpected("`,` or `)`", "a result has no default: set it in the body");
    if (tokens.take_if("=")) declaration.default_value = parse_subexpression(tokens);
  } while (tokens.take_if(","));
  tokens.close(opener, ")", true);
  return declarations;
}

// `implemented in (classname="...", ...)`
void skip_implementation(TokenStream& tokens) {
  tokens.expect("implemented");
  tokens.expect("in");
  const Token& opener = tokens.expect("(");
  if (!tokens.at(")")) {
    do {
      tokens.expect_name("a setting's name");
      tokens.expect("=");
      parse_expression(tokens);
    } while (tokens.take_if(","));
  }
  tokens.close(opener, ")", true);
}

}  // namespace

FunctionDefinition parse_function_header(TokenStream& tokens) {
  FunctionDefinition function{.preamble = tokens.gap()};
  function.name = tokens.expect_name("the function's name");
  tokens.take();  // `=` or `<-`
  function.is_external = tokens.take().spelling == "externalFunction";
  function.parameters = parse_declarations(tokens, Declaring::parameters);
  if (tokens.take_if("return")) function.results = parse_declarations(tokens, Declaring::results);
  if (function.is_external) skip_implementation(tokens);
  return function;
}

}  // namespace fanfold::dml
