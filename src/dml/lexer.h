#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"
#include "matrix/value.h"

namespace fanfold::dml {

struct Token {
  enum class Is : std::uint8_t {
    name,      // with its `ns::`, if it has one
    keyword,   // only those that could be mistaken for a name: the rest are names with a meaning in some places
    symbol,    // an operator or a punctuation mark
    literal,   // a number, a string, TRUE or FALSE
    argument,  // `$name` or `$1`
    end,
  };

  Is is = Is::end;
  std::string_view spelling;  // a part of the file's text
  Value value;                // of a literal
  // On the `[` of `[a, b] = ...`, which starts a statement even where it could index the value before it.
  bool opens_targets = false;
};

// The tokens of a file that has been through normalize_text. The last is the end.
std::vector<Token> tokenize(const std::shared_ptr<const SourceFile>& file);

// The text of such a file, with a space for each lone `.` and each `;` within brackets. SystemDS passes over both, and
// so its own scripts have some.
std::string without_stray_marks(SourceFile file);

bool is_name_character(char byte);

}  // namespace fanfold::dml
