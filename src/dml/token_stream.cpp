#include "dml/token_stream.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "base/error.h"
#include "dml/diagnostic.h"
#include "dml/habits.h"

namespace fanfold::dml {
namespace {

std::string describe(const Token& token) {
  if (token.is == Token::Is::end) return "the end of the script";
  if (token.value.is(Kind::string)) return "a string";
  return text("`{}`", token.spelling);
}

std::string_view help_for(const Token& token) {
  return token.is == Token::Is::symbol ? help_for_symbol(token.spelling) : help_for_word(token.spelling);
}

}  // namespace

TokenStream::TokenStream(std::shared_ptr<const SourceFile> file) : file_(std::move(file)), tokens_(tokenize(file_)) {}

const Token& TokenStream::peek(std::size_t ahead) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

const Token& TokenStream::take() {
  const Token& token = peek();
  if (token.is != Token::Is::end) ++next_;
  return token;
}

bool TokenStream::take_if(std::string_view spelling) {
  if (!at(spelling)) return false;
  take();
  return true;
}

const Token& TokenStream::expect(std::string_view spelling) {
  if (!at(spelling)) unexpected(text("`{}`", spelling));
  return take();
}

void TokenStream::close(const Token& opener, std::string_view closer, bool in_list) {
  if (take_if(closer)) return;
  const std::string_view habit = help_for(peek());
  const std::string place = text("the `{}` at {} is still open", opener.spelling, position_of(span_of(opener)));
  // A word on a later line is more likely the next statement than a habit from another language.
  const SourceSpan before = gap();
  const bool same_line = file_->text.find('\n', before.begin) >= before.end;
  unexpected(text("{}`{}`", in_list ? "`,` or " : "", closer), same_line && !habit.empty() ? habit : place);
}

Name TokenStream::expect_name(std::string_view what) {
  if (peek().is == Token::Is::keyword) unexpected(what, "a keyword cannot be used as a name");
  if (peek().is != Token::Is::name || peek().spelling.find(':') != std::string_view::npos) unexpected(what);
  const Token& token = take();
  return {std::string(token.spelling), span_of(token)};
}

Name TokenStream::expect_variable(std::string_view what) {
  Name name = expect_name(what);
  if (named_constant(name.text)) reject(name.span, text("`{}` is a constant, and cannot be set", name.text));
  return name;
}

void TokenStream::unexpected(std::string_view what, std::string_view help) const {
  SourceSpan where = span_of(peek());
  // The end is shown where the script stops, and not after its last blank line.
  if (peek().is == Token::Is::end) where.begin = where.end = gap().begin;
  reject(where, text("expected {}, found {}", what, describe(peek())), help.empty() ? help_for(peek()) : help);
}

SourceSpan TokenStream::span_of(const Token& token) const {
  const auto begin = static_cast<std::uint32_t>(token.spelling.data() - file_->text.data());
  return {file_, begin, begin + static_cast<std::uint32_t>(token.spelling.size())};
}

SourceSpan TokenStream::span_from(const Token& first) const { return {file_, span_of(first).begin, gap().begin}; }

SourceSpan TokenStream::gap() const {
  return {file_, next_ == 0 ? 0 : span_of(tokens_[next_ - 1]).end, span_of(peek()).begin};
}

TokenStream::Level::Level(TokenStream& tokens) : tokens_(tokens) {
  if (tokens.depth_ == kDeepestNesting) {
    reject(tokens.span_of(tokens.peek()), text("this is nested more than {} levels deep", kDeepestNesting),
           "split it into several statements or functions; each `else if` counts as a level");
  }
  ++tokens.depth_;
}

std::optional<double> named_constant(std::string_view name) {
  if (name == "Inf") return std::numeric_limits<double>::infinity();
  if (name == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (name == "pi") return std::numbers::pi;
  return std::nullopt;
}

}  // namespace fanfold::dml
