#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "dml/lexer.h"
#include "dml/syntax.h"

namespace fanfold::dml {

// The parser's place in a file.
class TokenStream {
 public:
  explicit TokenStream(std::shared_ptr<const SourceFile> file);

  // Past the last token, there is only the end.
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  [[nodiscard]] bool at(std::string_view spelling, std::size_t ahead = 0) const {
    return peek(ahead).spelling == spelling;
  }
  const Token& take();
  bool take_if(std::string_view spelling);

  // These throw unless the token is there.
  const Token& expect(std::string_view spelling);
  // `closer`, or an error that tells where `opener` was. In a list, a comma would have done too.
  void close(const Token& opener, std::string_view closer, bool in_list = false);
  // A name with no `ns::`. `what` is the thing that it should name, with its article.
  Name expect_name(std::string_view what);
  // The same, for a name that is about to get a value.
  Name expect_variable(std::string_view what);
  // "expected <what>, found <the next token>". Without `help`, it gives any that goes with that token.
  [[noreturn]] void unexpected(std::string_view what, std::string_view help = {}) const;

  [[nodiscard]] SourceSpan span_of(const Token& token) const;
  // From `first` through the last token taken.
  [[nodiscard]] SourceSpan span_from(const Token& first) const;
  // What lies between the last token taken and the next.
  [[nodiscard]] SourceSpan gap() const;

  // Holds one level of nesting while it lives, and throws if there are too many.
  class Level {
   public:
    explicit Level(TokenStream& tokens);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --tokens_.depth_; }

   private:
    TokenStream& tokens_;
  };

 private:
  std::shared_ptr<const SourceFile> file_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

// The value of `Inf`, `NaN` or `pi`.
std::optional<double> named_constant(std::string_view name);

}  // namespace fanfold::dml
