#include "dml/lexer.h"

#include <algorithm>
#include <optional>
#include <string>

#include "base/counted.h"
#include "base/error.h"
#include "base/utf8.h"
#include "dml/diagnostic.h"
#include "dml/habits.h"
#include "dml/literals.h"
#include "dml/script_text.h"
#include "matrix/number_text.h"

namespace fanfold::dml {
namespace {

// Bounds the memory that parsing a file takes.
constexpr std::int64_t kMostTokens = 2'000'000;

constexpr std::string_view kKeywords[] = {"if", "else", "for", "parfor", "while", "in", "function", "return"};
// Longer symbols come before those that they start with.
constexpr std::string_view kSymbols[] = {"%*%", "%/%", "%%", "<-", "<=", ">=", "==", "!=", "+=", "&&", "||",
                                         "+",   "-",   "*",  "/",  "^",  "<",  ">",  "=",  "!",  "&",  "|",
                                         "(",   ")",   "[",  "]",  "{",  "}",  ",",  ";",  ":"};
// These would otherwise be read as two symbols, and never make sense as such.
constexpr std::string_view kForeignSymbols[] = {"**", "//",  "-=", "*=", "/=",   "^=",  "<<-",
                                                "->", "%>%", "|>", "<>", "%in%", "%o%", "~="};
// The last three come with text that was pasted from a web page or joined from files.
constexpr std::string_view kSpaces[] = {" ", "\n", "\t", "\f", "\v", "\u00A0", "\u200B", "\uFEFF"};

const std::vector<std::string>& dotted_names() {
  static const std::vector<std::string> names = {
      "as.scalar", "as.matrix", "as.frame",  "as.list",     "as.double", "as.integer", "as.logical",   "as.boolean",
      "is.na",     "is.nan",    "lower.tri", "is.infinite", "upper.tri", "lower.tail", "index.return", "empty.return"};
  return names;
}

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_letter(char byte) { return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z'); }

std::string help_for_dotted(std::string_view name) {
  if (const std::string_view help = help_for_function(name); !help.empty()) return std::string(help);
  if (name.ends_with(".T")) return text("the transpose is `t({})`", name.substr(0, name.size() - 2));
  if (std::string near = did_you_mean(name, dotted_names()); !near.empty()) return near;
  std::string joined(name);
  std::ranges::replace(joined, '.', '_');
  return text("write `{}` for a variable, or `name::f` for a function of a sourced file", joined);
}

class Lexer {
 public:
  explicit Lexer(const std::shared_ptr<const SourceFile>& file) : file_(file), text_(file->text) {}

  Token next() {
    skip_spaces_and_comments();
    begin_ = at_;
    if (at_ == text_.size()) return token(Token::Is::end);
    if (++tokens_ > kMostTokens) {
      reject(span(), text("the script has more than {} tokens by this point", with_separators(kMostTokens)),
             "keep data in a file, for `read`");
    }
    if (is_letter(peek())) return word();
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    if (peek() == '"' || peek() == '\'') return string();
    if (peek() == '$' && is_name_character(peek(1))) {
      ++at_;
      skip_while(is_name_character);
      return token(Token::Is::argument);
    }
    return symbol();
  }

  // Passes over a `.` that starts no number, if one comes next, and gives its place.
  std::optional<std::size_t> skip_stray_dot() {
    skip_spaces_and_comments();
    if (peek() != '.' || is_digit(peek(1))) return std::nullopt;
    return at_++;
  }

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  [[nodiscard]] std::string_view spelling() const { return text_.substr(begin_, at_ - begin_); }
  [[nodiscard]] Token token(Token::Is is, Value value = {}) const { return {is, spelling(), std::move(value)}; }
  [[nodiscard]] SourceSpan span(std::size_t begin, std::size_t end) const {
    return {file_, static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)};
  }
  [[nodiscard]] SourceSpan span() const { return span(begin_, at_); }

  bool skip(std::string_view expected) {
    if (!text_.substr(at_).starts_with(expected)) return false;
    at_ += expected.size();
    return true;
  }
  bool skip_any(std::span<const std::string_view> choices) {
    return std::ranges::any_of(choices, [this](std::string_view choice) { return skip(choice); });
  }
  void skip_while(bool (*belongs)(char)) {
    while (belongs(peek())) ++at_;
  }

  void skip_spaces_and_comments() {
    while (true) {
      begin_ = at_;
      if (skip("#")) {
        at_ = std::min(text_.find('\n', at_), text_.size());
      } else if (skip("/*")) {
        const std::size_t close = text_.find("*/", at_);
        if (close == std::string_view::npos) reject(span(), "this comment is never closed", "end it with `*/`");
        at_ = close + 2;
      } else if (!skip_any(kSpaces)) {
        return;
      }
    }
  }

  Token word() {
    skip_while(is_name_character);
    if (peek() == ':' && peek(1) == ':' && is_letter(peek(2))) {
      at_ += 2;
      skip_while(is_name_character);
    }
    const std::size_t undotted = at_;
    while (peek() == '.' && is_name_character(peek(1))) {
      ++at_;
      skip_while(is_name_character);
    }
    if (at_ != undotted && std::ranges::count(dotted_names(), spelling()) == 0)
      reject(span(), text("`{}` is not a name: a name cannot hold a dot", spelling()), help_for_dotted(spelling()));
    if (spelling() == "TRUE" || spelling() == "FALSE") return token(Token::Is::literal, Value(spelling() == "TRUE"));
    return token(std::ranges::count(kKeywords, spelling()) > 0 ? Token::Is::keyword : Token::Is::name);
  }

  Token number() {
    skip_while(is_digit);
    const std::size_t whole = at_;
    if (skip(".")) skip_while(is_digit);
    const std::size_t exponent = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(exponent))) {
      at_ += exponent;
      skip_while(is_digit);
    }
    const bool is_real = at_ != whole;
    const std::string_view digits = spelling();
    skip("L");
    if (is_name_character(peek()) || peek() == '.') {
      skip_while([](char byte) { return is_name_character(byte) || byte == '.'; });
      reject(span(), "this is not a number",
             "numbers are decimal, as in `12`, `0.5` and `1e-3`; a product needs its `*`");
    }
    if (is_real) return token(Token::Is::literal, Value(parse_real(digits).value()));
    const auto integer = parse_integer(digits);
    if (!integer) reject(span(), "this integer does not fit in 64 bits", "add `.0` to make it a double");
    return token(Token::Is::literal, Value(*integer));
  }

  Token string() {
    const char quote = text_[at_++];
    while (peek() != quote) {
      if (at_ >= text_.size())
        reject(span(begin_, begin_ + 1), "this string is never closed", text("end it with {}", quote));
      if (peek() == '\0' || text_.substr(at_).starts_with(kReplacementCharacter)) reject_character();
      if (peek() == '\\' && at_ + 1 < text_.size() && !is_escape(peek(1))) {
        reject(span(at_, at_ + 2), "unknown escape in a string",
               R"(the escapes are \b \t \n \f \r \" and \'; write a path with `/`)");
      }
      at_ += peek() == '\\' ? 2 : 1;
    }
    ++at_;
    return token(Token::Is::literal, Value(unescape(spelling().substr(1, spelling().size() - 2))));
  }

  Token symbol() {
    if (skip_any(kForeignSymbols))
      reject(span(), text("DML has no `{}` operator", spelling()), help_for_symbol(spelling()));
    if (!skip_any(kSymbols)) reject_character();
    return token(Token::Is::symbol);
  }

  [[noreturn]] void reject_character() const {
    const std::string_view character = text_.substr(at_, character_length(text_.substr(at_)));
    const SourceSpan where = span(at_, at_ + character.size());
    const auto byte = static_cast<unsigned char>(peek());
    if (character == kReplacementCharacter) reject(where, "this is not UTF-8 text", "save the script as UTF-8");
    if (byte == 0) reject(where, "unexpected NUL byte", "a script is a text file: save it as UTF-8");
    if (byte < ' ' || byte == 0x7F) reject(where, text("unexpected control character 0x{:02X}", byte));
    reject(where, text("unexpected character `{}`", character), help_for_symbol(character));
  }

  const std::shared_ptr<const SourceFile>& file_;
  std::string_view text_;
  std::size_t begin_ = 0;  // of the token being read
  std::size_t at_ = 0;
  std::int64_t tokens_ = 0;
};

void mark_target_lists(std::vector<Token>& tokens) {
  std::vector<Token*> open;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i].spelling == "[") open.push_back(&tokens[i]);
    if (tokens[i].spelling != "]" || open.empty()) continue;
    open.back()->opens_targets = tokens[i + 1].spelling == "=" || tokens[i + 1].spelling == "<-";
    open.pop_back();
  }
}

}  // namespace

bool is_name_character(char byte) { return is_letter(byte) || is_digit(byte) || byte == '_'; }

std::string without_stray_marks(SourceFile file) {
  std::string cleaned = file.text;
  const auto shared = std::make_shared<const SourceFile>(std::move(file));
  Lexer lexer(shared);
  for (int open_brackets = 0;;) {
    while (const auto dot = lexer.skip_stray_dot()) cleaned[*dot] = ' ';
    const Token token = lexer.next();
    if (token.is == Token::Is::end) return cleaned;
    if (token.spelling == "(" || token.spelling == "[") ++open_brackets;
    if (token.spelling == ")" || token.spelling == "]") --open_brackets;
    if (token.spelling == ";" && open_brackets > 0) cleaned[token.spelling.data() - shared->text.data()] = ' ';
  }
}

std::vector<Token> tokenize(const std::shared_ptr<const SourceFile>& file) {
  Lexer lexer(file);
  std::vector<Token> tokens;
  do {
    tokens.push_back(lexer.next());
  } while (tokens.back().is != Token::Is::end);
  mark_target_lists(tokens);
  return tokens;
}

}  // namespace fanfold::dml
