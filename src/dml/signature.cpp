#include "dml/signature.h"

#include <algorithm>

#include "base/error.h"
#include "dml/diagnostic.h"
#include "dml/lexer.h"

namespace fanfold::dml {
namespace {

// Reads the words and marks of one comment line.
class LineReader {
 public:
  explicit LineReader(SourceSpan line) : rest_(std::move(line)) {}

  bool at_end() { return skip_spaces().empty(); }

  bool take_if(std::string_view mark) {
    if (!skip_spaces().starts_with(mark)) return false;
    rest_.begin += mark.size();
    return true;
  }

  void expect(std::string_view mark, std::string_view help) {
    if (!take_if(mark)) unexpected(text("`{}`", mark), help);
  }

  // The next word, which must be one of `choices`. `one` and `many` are what to call them.
  Name choose(std::span<const std::string> choices, std::string_view one, std::string_view many) {
    const std::string_view rest = skip_spaces();
    const std::string word(rest.begin(), std::ranges::find_if_not(rest, is_name_character));
    if (word.empty()) unexpected(one, choices.empty() ? "" : text("write one of {}", listed(choices)));
    const SourceSpan span{rest_.file, rest_.begin, rest_.begin + static_cast<std::uint32_t>(word.size())};
    if (std::ranges::count(choices, word) == 0)
      reject(span, text("`{}` is not {}", word, one), near_name_or_all(word, choices, many));
    rest_.begin = span.end;
    return {word, span};
  }

  std::string_view take_rest() {
    const std::string_view rest = skip_spaces();
    rest_.begin = rest_.end;
    return rest.substr(0, rest.find_last_not_of(" \t\r") + 1);
  }

  [[noreturn]] void unexpected(std::string_view what, std::string_view help = {}) const {
    reject(rest_, text("expected {}", what), help);
  }

 private:
  std::string_view skip_spaces() {
    const std::string_view all = rest_.file->text;
    while (rest_.begin < rest_.end && (all[rest_.begin] == ' ' || all[rest_.begin] == '\t')) ++rest_.begin;
    return all.substr(rest_.begin, rest_.end - rest_.begin);
  }

  SourceSpan rest_;
};

// The `#'` lines, after their mark, in the unbroken run of comment lines that ends `preamble`.
std::vector<LineReader> structured_lines(const SourceSpan& preamble) {
  const std::string_view all = preamble.file->text;
  std::vector<LineReader> lines;
  for (std::size_t begin = preamble.begin, end = 0; (end = all.find('\n', begin)) < preamble.end; begin = end + 1) {
    LineReader line({preamble.file, static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)});
    const bool follows_code = begin > 0 && all[begin - 1] != '\n';
    if (follows_code) continue;
    if (line.take_if("#'")) {
      lines.push_back(line);
    } else if (!line.take_if("#")) {
      lines.clear();
    }
  }
  return lines;
}

std::string_view spelling_of(Type type) {
  switch (type) {
    case Type::boolean: return "Boolean";
    case Type::integer: return "Integer";
    case Type::real: return "Double";
    case Type::string: return "String";
    case Type::scalar: return "Scalar[Unknown]";
    case Type::matrix: return "Matrix[Double]";
    case Type::list: return "List[Unknown]";
    default: return "Unknown";
  }
}

FunctionDescription::Entry entry_of(const Declaration& declaration) {
  FunctionDescription::Entry entry{.name = declaration.name.text, .type = std::string(spelling_of(declaration.type))};
  if (declaration.default_value != nullptr) {
    const SourceSpan& span = declaration.default_value->span;
    entry.default_text = span.file->text.substr(span.begin, span.end - span.begin);
  }
  return entry;
}

// Reads a function's header, and then the comment above it.
class HeaderReader {
 public:
  explicit HeaderReader(const FunctionDefinition& function) : function_(function) {
    signature_.name = description_.name = function.name.text;
    for (const Declaration& parameter : function.parameters) {
      Signature::Input input{parameter.name.text, parameter.type, parameter.default_value != nullptr};
      if (const auto* literal = input.has_default ? std::get_if<Literal>(&parameter.default_value->is) : nullptr)
        input.literal_default = literal->value;
      signature_.inputs.push_back(std::move(input));
      description_.parameters.push_back(entry_of(parameter));
    }
    for (const Declaration& result : function.results) {
      signature_.outputs.push_back({result.name.text, result.type});
      description_.results.push_back(entry_of(result));
    }
    for (LineReader& line : structured_lines(function.preamble)) read(line);
  }

  [[nodiscard]] const Signature& signature() const { return signature_; }
  [[nodiscard]] const FunctionDescription& description() const { return description_; }

 private:
  void read(LineReader& line) {
    if (line.take_if("@")) read_tag(line);
    const std::string_view words = line.take_rest();
    if (words.empty()) {
      continued_ = nullptr;
    } else if (continued_ != nullptr) {
      continued_->append(continued_->empty() ? "" : " ").append(words);
    } else if (description_.summary.empty()) {
      description_.summary = words;
    } else {
      continued_ = &description_.details.append(description_.details.empty() ? "" : "\n").append(words);
    }
  }

  void read_tag(LineReader& line) {
    const std::vector<std::string> tags = {"param", "return", "rows"};
    const std::string tag = line.choose(tags, "a tag", "tags").text;
    if (tag == "param") {
      continued_ = &choose(line, description_.parameters, "parameter").first.meaning;
    } else if (tag == "return") {
      continued_ = &choose(line, description_.results, "result").first.meaning;
    } else {
      read_rows(line);
    }
  }

  // The input or output that the next word names, and where that word is.
  template <class Entry>
  std::pair<Entry&, SourceSpan> choose(LineReader& line, std::vector<Entry>& entries, std::string_view noun) {
    std::vector<std::string> names;
    names.reserve(entries.size());
    for (const Entry& entry : entries) names.push_back(entry.name);
    const Name name = line.choose(names, text("a {} of `{}`", noun, function_.name.text), text("{}s", noun));
    return {*std::ranges::find(entries, name.text, &Entry::name), name.span};
  }

  void read_rows(LineReader& line) {
    const auto [output, span] = choose(line, signature_.outputs, "result");
    if (output.type != Type::matrix && output.type != Type::any)
      reject(span, text("`{}` is not a matrix, so it has no rows", output.name));
    if (output.rows.of != RowMeaning::Of::undeclared)
      reject(span, text("the rows of `{}` are declared twice", output.name));
    line.expect(":", "write, for example, `@rows B: terms(X), intercept`");

    const std::vector<std::string> meanings = {"terms", "intercept", "input", "future"};
    do {
      const Name meaning = line.choose(meanings, "a meaning for rows", "meanings");
      if (meaning.text == "terms" || meaning.text == "intercept") {
        output.rows.of = RowMeaning::Of::terms;
        read_terms(line, meaning, output.rows.terms);
      } else if (!output.rows.terms.empty() || line.take_if(",")) {
        reject(meaning.span, text("`{}` cannot be combined with other rows", meaning.text));
      } else {
        output.rows.of = meaning.text == "input" ? RowMeaning::Of::input_rows : RowMeaning::Of::future_steps;
      }
    } while (line.take_if(","));
    if (!line.at_end()) line.unexpected("`,` or the end of the line");
  }

  void read_terms(LineReader& line, const Name& meaning, std::vector<RowMeaning::Terms>& all) {
    RowMeaning::Terms terms{.is_intercept = meaning.text == "intercept"};
    if (line.take_if("(")) {
      const auto [input, span] = choose(line, signature_.inputs, "parameter");
      const bool suits = terms.is_intercept ? input.type < Type::string : input.type == Type::matrix;
      if (!suits && input.type != Type::any) {
        reject(span, terms.is_intercept
                         ? text("`{}` is not a boolean or a number, so it cannot switch an intercept on", input.name)
                         : text("`{}` is not a matrix, so it has no terms", input.name));
      }
      terms.parameter = input.name;
      line.expect(")", "name one parameter at a time, as in `terms(X), terms(Z)`");
    } else if (!terms.is_intercept) {
      line.unexpected("`(`", "name the matrix whose columns are the terms, as in `terms(X)`");
    }
    // Two rows of one name would give two output columns of one name.
    const auto same = [&](const RowMeaning::Terms& other) {
      return other.is_intercept == terms.is_intercept && (terms.is_intercept || other.parameter == terms.parameter);
    };
    if (std::ranges::any_of(all, same)) reject(meaning.span, "these rows are listed twice");
    all.push_back(std::move(terms));
  }

  const FunctionDefinition& function_;
  Signature signature_;
  FunctionDescription description_;
  std::string* continued_ = nullptr;  // the text in `description_` that a line without a tag adds to
};

}  // namespace

Signature signature_of(const FunctionDefinition& function) { return HeaderReader(function).signature(); }

FunctionDescription description_of(const FunctionDefinition& function) { return HeaderReader(function).description(); }

}  // namespace fanfold::dml
