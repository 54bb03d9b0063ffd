#include <algorithm>

#include "dml/diagnostic.h"
#include "dml/parser.h"

namespace fanfold::dml {
namespace {

// How tightly an operator binds, loosest first.
enum Precedence : std::uint8_t {
  logical_or,
  logical_and,
  logical_not,
  comparison,
  sum,
  product,
  modulo,
  matrix_product,
  sign,
  power
};

struct Infix {
  std::string_view symbol;
  Precedence precedence;
  std::optional<CellOp> op;
};

constexpr Infix kInfixes[] = {
    {"^", Precedence::power, CellOp::power},
    {"%*%", Precedence::matrix_product, std::nullopt},
    {"%/%", Precedence::modulo, CellOp::int_divide},
    {"%%", Precedence::modulo, CellOp::modulo},
    {"*", Precedence::product, CellOp::multiply},
    {"/", Precedence::product, CellOp::divide},
    {"+", Precedence::sum, CellOp::add},
    {"-", Precedence::sum, CellOp::subtract},
    {"<", Precedence::comparison, CellOp::less},
    {"<=", Precedence::comparison, CellOp::less_equal},
    {">", Precedence::comparison, CellOp::greater},
    {">=", Precedence::comparison, CellOp::greater_equal},
    {"==", Precedence::comparison, CellOp::equal},
    {"!=", Precedence::comparison, CellOp::not_equal},
    {"&", Precedence::logical_and, CellOp::logical_and},
    {"&&", Precedence::logical_and, CellOp::logical_and},
    {"|", Precedence::logical_or, CellOp::logical_or},
    {"||", Precedence::logical_or, CellOp::logical_or},
};

Subexpression boxed(Expression expression) { return std::make_unique<Expression>(std::move(expression)); }

Expression parse_operators(TokenStream& tokens, int loosest, Standing standing);

Expression parse_option_list(TokenStream& tokens) {
  const Token& opener = tokens.take();
  OptionList list;
  do {
    list.entries.push_back(parse_expression(tokens));
  } while (tokens.take_if(","));
  tokens.close(opener, "]", true);
  return {std::move(list), tokens.span_from(opener)};
}

Expression parse_primary(TokenStream& tokens) {
  const Token& first = tokens.peek();
  const SourceSpan span = tokens.span_of(first);
  if (first.is == Token::Is::literal) return {Literal{tokens.take().value}, span};
  if (first.is == Token::Is::argument) return {ScriptArgument{std::string(tokens.take().spelling.substr(1))}, span};
  if (first.is == Token::Is::name) {
    if (tokens.at("(", 1)) return {parse_call(tokens), tokens.span_from(first)};
    if (const auto constant = named_constant(tokens.take().spelling)) return {Literal{Value(*constant)}, span};
    return {Reference{std::string(first.spelling)}, span};
  }
  if (tokens.at("[")) return parse_option_list(tokens);
  if (!tokens.take_if("(")) tokens.unexpected("a value");
  Expression inner = parse_expression(tokens);
  tokens.close(first, ")");
  return inner;
}

// Applies the subscripts that follow `target`, which started at `first`.
Expression parse_indexing(TokenStream& tokens, const Token& first, Expression target, Standing standing) {
  if (tokens.peek().is == Token::Is::argument && tokens.gap().begin == tokens.gap().end)
    tokens.unexpected("an operator", "a list's entry is `L[\"name\"]`");
  if (!tokens.at("[") || (standing == Standing::ends_statement && tokens.peek().opens_targets)) return target;
  const TokenStream::Level level(tokens);
  Expression indexed{Indexing{boxed(std::move(target)), parse_subscript(tokens)}, tokens.span_from(first)};
  return parse_indexing(tokens, first, std::move(indexed), standing);
}

Expression parse_operand(TokenStream& tokens, Standing standing) {
  const Token& first = tokens.peek();
  if (tokens.take_if("!"))
    return {Unary{CellOp::logical_not, boxed(parse_operators(tokens, Precedence::logical_not, standing))},
            tokens.span_from(first)};
  if (tokens.take_if("+")) return parse_operators(tokens, Precedence::sign, standing);
  if (!tokens.take_if("-")) return parse_indexing(tokens, first, parse_primary(tokens), standing);

  Expression operand = parse_operators(tokens, Precedence::sign, standing);
  if (const auto* literal = std::get_if<Literal>(&operand.is)) {
    if (literal->value.is(Kind::integer)) return {Literal{Value(-literal->value.integer())}, tokens.span_from(first)};
    if (literal->value.is(Kind::real)) return {Literal{Value(-literal->value.real())}, tokens.span_from(first)};
  }
  return {Unary{CellOp::negate, boxed(std::move(operand))}, tokens.span_from(first)};
}

// An operand, and then every operator that binds at least as tightly as `loosest`.
Expression parse_operators(TokenStream& tokens, int loosest, Standing standing) {
  const TokenStream::Level level(tokens);
  const Token& first = tokens.peek();
  Expression left = parse_operand(tokens, standing);
  std::vector<Chain::Step> steps;
  while (true) {
    const auto* infix = std::ranges::find(kInfixes, tokens.peek().spelling, &Infix::symbol);
    if (infix == std::end(kInfixes) || infix->precedence < loosest) break;
    const SourceSpan symbol = tokens.span_of(tokens.take());
    // Only `^` groups to the right.
    const int right = infix->precedence == Precedence::power ? Precedence::power : infix->precedence + 1;
    steps.push_back({infix->op, symbol, boxed(parse_operators(tokens, right, standing))});
  }
  if (steps.empty()) return left;
  return {Chain{boxed(std::move(left)), std::move(steps)}, tokens.span_from(first)};
}

Range parse_range(TokenStream& tokens) {
  constexpr std::string_view kBothEnds = "a range needs both ends, as in `2:nrow(X)`; for everything, write `X[, 1]`";
  const auto at_end = [&] { return tokens.at(",") || tokens.at("]"); };
  Range range;
  if (at_end()) return range;
  if (tokens.at(":")) tokens.unexpected("an index", kBothEnds);
  range.first = parse_subexpression(tokens);
  if (!tokens.take_if(":")) return range;
  if (at_end()) tokens.unexpected("the end of the range", kBothEnds);
  range.last = parse_subexpression(tokens);
  return range;
}

}  // namespace

Expression parse_expression(TokenStream& tokens, Standing standing) {
  return parse_operators(tokens, Precedence::logical_or, standing);
}

Subexpression parse_subexpression(TokenStream& tokens) { return boxed(parse_expression(tokens)); }

Call parse_call(TokenStream& tokens) {
  const Token& callee = tokens.take();
  const Token& opener = tokens.expect("(");
  Call call{.callee = {std::string(callee.spelling), tokens.span_of(callee)}};
  if (!tokens.at(")")) {
    do {
      Argument& argument = call.arguments.emplace_back();
      if (tokens.at("=", 1)) {
        argument.name = tokens.expect_name("a parameter's name");
        tokens.take();
      }
      argument.value = parse_subexpression(tokens);
    } while (tokens.take_if(","));
  }
  tokens.close(opener, ")", true);
  call.span = tokens.span_from(callee);
  return call;
}

Subscript parse_subscript(TokenStream& tokens) {
  const Token& opener = tokens.expect("[");
  if (tokens.at("[")) tokens.unexpected("an index", "a list's entry is `as.scalar(L[i])` or `as.matrix(L[i])`");
  Subscript subscript{.rows = parse_range(tokens)};
  if (tokens.take_if(",")) subscript.cols = parse_range(tokens);
  if (tokens.at(",")) tokens.unexpected("`]`", "a matrix has two dimensions");
  if (tokens.at(":")) tokens.unexpected("`]`", "a range has no step");
  tokens.close(opener, "]");
  return subscript;
}

}  // namespace fanfold::dml
