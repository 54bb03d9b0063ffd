#include <algorithm>

#include "base/error.h"
#include "dml/diagnostic.h"
#include "dml/habits.h"
#include "dml/parser.h"
#include "dml/script_text.h"

namespace fanfold::dml {
namespace {

const std::vector<std::string>& parfor_options() {
  static const std::vector<std::string> names = {"check",    "par",         "opt", "mode",    "taskpartitioner",
                                                 "tasksize", "resultmerge", "log", "profile", "datapartitioner"};
  return names;
}

class StatementParser {
 public:
  explicit StatementParser(std::shared_ptr<const SourceFile> file) : tokens_(file), script_{.file = std::move(file)} {}

  Script parse() && {
    while (tokens_.peek().is != Token::Is::end) {
      if (at_function()) {
        parse_function();
      } else {
        parse_statement(script_.statements);
      }
    }
    return std::move(script_);
  }

 private:
  [[nodiscard]] bool at_function() const {
    return (tokens_.at("=", 1) || tokens_.at("<-", 1)) &&
           (tokens_.at("function", 2) || tokens_.at("externalFunction", 2));
  }

  void parse_function() {
    const Token& first = tokens_.peek();
    FunctionDefinition function = parse_function_header(tokens_);
    if (!function.is_external) {
      if (!tokens_.at("{")) tokens_.unexpected("`{`", "a function's body goes in braces, after any `return (...)`");
      function.body = parse_body();
    }
    function.span = tokens_.span_from(first);
    script_.functions.push_back(std::move(function));
  }

  Block parse_body() {
    const TokenStream::Level level(tokens_);
    Block body;
    const Token& opener = tokens_.peek();
    if (tokens_.at(":")) tokens_.unexpected("a statement", "a body goes in braces, with no `:`");
    if (tokens_.take_if("{")) {
      while (!tokens_.at("}") && tokens_.peek().is != Token::Is::end) parse_statement(body);
      tokens_.close(opener, "}");
    } else if (tokens_.at(";")) {
      tokens_.unexpected("a statement", "an empty body is written `{}`");
    } else {
      parse_statement(body);
    }
    // They may stand between a body and its `else`.
    while (tokens_.take_if(";")) {
    }
    return body;
  }

  // Adds nothing for `;`, or for `source` and `setwd`, which belong to the whole file wherever they stand.
  void parse_statement(Block& block) {
    if (tokens_.take_if(";")) return;
    if (at_function()) reject(tokens_.span_of(tokens_.peek()), "a function can be defined only at top level");
    const bool is_call = tokens_.at("(", 1);
    if (tokens_.at("if")) {
      block.push_back({parse_if()});
    } else if (tokens_.take_if("while")) {
      block.push_back({While{parse_condition(), parse_body()}});
    } else if (tokens_.at("for") || tokens_.at("parfor")) {
      block.push_back({parse_for()});
    } else if (tokens_.at("[")) {
      block.push_back({parse_multiple_assignment()});
    } else if (tokens_.peek().is != Token::Is::name) {
      reject_statement();
    } else if (is_call && tokens_.at("source")) {
      parse_source();
    } else if (is_call && tokens_.take_if("setwd")) {
      folder_ = parse_path().text;
    } else if (is_call) {
      block.push_back({parse_bare_call()});
    } else {
      block.push_back({parse_assignment()});
    }
  }

  [[noreturn]] void reject_statement() const {
    const Token& token = tokens_.peek();
    if (token.is == Token::Is::keyword && tokens_.at("=", 1))
      tokens_.unexpected("a statement", "a keyword cannot be used as a name");
    if (tokens_.at("=")) tokens_.unexpected("a statement", "only a variable can be assigned, and one at a time");
    if (tokens_.at("{"))
      tokens_.unexpected("a statement", "braces go only around the body of an `if`, loop or function");
    tokens_.unexpected("a statement");
  }

  Expression parse_condition() {
    const Token& opener = tokens_.peek();
    if (!tokens_.take_if("(")) tokens_.unexpected("`(`", "a condition goes in parentheses");
    Expression condition = parse_expression(tokens_);
    tokens_.close(opener, ")");
    return condition;
  }

  If parse_if() {
    tokens_.take();
    If branch{parse_condition(), parse_body()};
    if (tokens_.take_if("else")) branch.otherwise = parse_body();
    return branch;
  }

  For parse_for() {
    For loop{.parallel = tokens_.take().spelling == "parfor"};
    const Token& opener = tokens_.peek();
    if (!tokens_.take_if("(")) tokens_.unexpected("`(`", "a loop is written `for (i in 1:n) { ... }`");
    loop.counter = tokens_.expect_variable("the loop's variable");
    if (!tokens_.take_if("in")) tokens_.unexpected("`in`", "a loop is written `for (i in 1:n) { ... }`");
    parse_bounds(loop);
    while (tokens_.take_if(",")) parse_option(loop);
    tokens_.close(opener, ")");
    loop.body = parse_body();
    return loop;
  }

  void parse_bounds(For& loop) {
    const Token& first = tokens_.peek();
    Subexpression head = parse_subexpression(tokens_);
    if (tokens_.take_if(":")) {
      loop.first = std::move(head);
      loop.last = parse_subexpression(tokens_);
      if (tokens_.at(":")) tokens_.unexpected("`)`", "a loop with a step is written `for (i in seq(a, b, step))`");
    } else {
      Call* call = std::get_if<Call>(&head->is);
      if (call == nullptr || call->callee.text != "seq" || call->arguments.size() < 2 || call->arguments.size() > 3 ||
          std::ranges::any_of(call->arguments, [](const Argument& argument) { return argument.name.has_value(); })) {
        reject(head->span, "a loop can only count", "write `a:b`, `seq(a, b)` or `seq(a, b, step)`");
      }
      loop.first = std::move(call->arguments[0].value);
      loop.last = std::move(call->arguments[1].value);
      if (call->arguments.size() == 3) loop.step = std::move(call->arguments[2].value);
    }
    loop.bounds = tokens_.span_from(first);
  }

  // A plain `for` takes them too, and ignores them.
  void parse_option(For& loop) {
    Name name = tokens_.expect_name("an option's name");

    if (std::ranges::count(parfor_options(), name.text) == 0) {
      reject(name.span, text("`parfor` has no option `{}`", name.text),
             near_name_or_all(name.text, parfor_options(), "options"));
    }
    tokens_.expect("=");
    loop.options.push_back({std::move(name), parse_subexpression(tokens_)});
  }

  // `("path")`
  Name parse_path() {
    const Token& opener = tokens_.expect("(");
    if (!tokens_.peek().value.is(Kind::string)) tokens_.unexpected("a path in quotes");
    const Token& path = tokens_.take();
    if (tokens_.at("+"))
      tokens_.unexpected("`)`", "this path is needed before the script runs: write it as one string");
    tokens_.close(opener, ")");
    return {path.value.string(), tokens_.span_of(path)};
  }

  void parse_source() {
    tokens_.take();
    const Name path = parse_path();
    if (!tokens_.take_if("as"))
      tokens_.unexpected("`as`", "write `source(\"file.dml\") as name`, and call its functions as `name::f(...)`");
    script_.imports.push_back({path.text, folder_, path.span, tokens_.expect_name("a name for the file")});
  }

  CallStatement parse_bare_call() {
    CallStatement statement{.call = parse_call(tokens_)};
    const Name& callee = statement.call.callee;
    if (tokens_.at("{")) {
      const std::string_view habit = help_for_word(callee.text);
      const std::vector<std::string> keywords = {"if", "while", "for", "parfor"};
      reject(callee.span, text("`{}` cannot have a body", callee.text),
             habit.empty() ? did_you_mean(callee.text, keywords) : habit);
    }
    return statement;
  }

  Target parse_target() {
    const Token& first = tokens_.peek();
    Target target{.variable = tokens_.expect_variable("a variable")};
    if (tokens_.at("[")) target.subscript = parse_subscript(tokens_);
    target.span = tokens_.span_from(first);
    return target;
  }

  bool take_assign() { return tokens_.take_if("=") || tokens_.take_if("<-"); }

  Assignment parse_assignment() {
    Assignment assignment{.target = parse_target()};
    if (tokens_.at("+=")) {
      assignment.adds = tokens_.span_of(tokens_.take());
    } else if (!take_assign()) {
      reject_target(assignment.target);
    }
    assignment.value = parse_expression(tokens_, Standing::ends_statement);
    return assignment;
  }

  // `target` turned out to start something other than an assignment.
  [[noreturn]] void reject_target(const Target& target) const {
    const std::string& name = target.variable.text;
    if (const std::string_view habit = help_for_word(name); !habit.empty())
      reject(target.span, text("`{}` does not start a statement", name), habit);
    std::string_view help = "a statement assigns a variable or calls a function; to show a value, use `print`";
    if (tokens_.at(",")) help = "several results are taken as in `[a, b] = f(x)`";
    if (tokens_.at("+") && tokens_.at("+", 1)) help = "write `x += 1`";
    if (tokens_.peek().is == Token::Is::argument) help = "a list's entry is `L[\"name\"]`";
    reject(target.span, text("expected `=` after `{}`", name), help);
  }

  CallStatement parse_multiple_assignment() {
    const Token& opener = tokens_.take();
    CallStatement statement;
    do {
      statement.targets.push_back(parse_target());
    } while (tokens_.take_if(","));
    tokens_.close(opener, "]", true);
    if (!take_assign()) tokens_.unexpected("`=`");
    Expression value = parse_expression(tokens_, Standing::ends_statement);
    Call* call = std::get_if<Call>(&value.is);
    if (call == nullptr) reject(value.span, "expected a call", "`[a, b] =` takes the results of a function");
    statement.call = std::move(*call);
    return statement;
  }

  TokenStream tokens_;
  Script script_;
  std::string folder_;  // of the last `setwd`
};

}  // namespace

Script parse_script(SourceFile file) {
  file.text = normalize_text(file.text);
  return StatementParser(std::make_shared<const SourceFile>(std::move(file))).parse();
}

}  // namespace fanfold::dml
