#include "dml/habits.h"

#include <span>
#include <string>

#include "base/error.h"

namespace fanfold::dml {
namespace {

struct Habit {
  std::string_view spellings;  // separated by spaces
  std::string_view help;
};

constexpr Habit kSymbols[] = {
    {"**", "a power is written `a ^ b`"},
    {"%", "the remainder is written `a %% b`"},
    {"//", "a comment starts with `#`, and integer division is `a %/% b`"},
    {"@", "the matrix product is written `A %*% B`"},
    {"%in%", "use `contains(target=X, pattern=value)`"},
    {"%o%", "the outer product of two columns is `u %*% t(v)`"},
    {"%>% |>", "there are no pipes: nest the calls"},
    {"-= *= /= ^=", "`+=` is the only such operator: write it out, as in `x = x - 1`"},
    {"<<-", "a function cannot set variables outside it: return the value"},
    {"->", "the name goes on the left, as in `x = 1`"},
    {"?", "use `ifelse(condition, a, b)`"},
    {"~", "logical negation is `!`, and there are no formulas"},
    {"<> ~= \u2260", "write `!=`"},
    {"\\", "a statement may go on over several lines without a backslash"},
    {"_ .", "a name starts with a letter"},
    {"$", "a script argument is written `$name` or `$1`"},
    {"` \u201C \u201D \u2018 \u2019", "a string goes in plain quotes: \" or '"},
    {"\u2212 \u2013 \u2014", "write a plain `-`"},
    {":", "`a:b` is only for indices and loop headers; as a value, write `seq(a, b)`"},
    {"=", "to compare, write `==`; an assignment is a statement of its own"},
    {"<-", "`<-` assigns; to compare with a negative number, write `a < -1`"},
};

constexpr Habit kWords[] = {
    {"break continue next",
     "DML has no `break` or `continue`: put the test in a `while` loop's condition, or in an `if`"},
    {"return", "there is no early return: declare the results, as in `function(...) return (Double y)`, and set them"},
    {"elif elseif", "write `else if`"},
    {"else", "`else` must come straight after the body of an `if`; put a body of several statements in braces"},
    {"def function", "a function is defined at top level, as in `f = function(Double x) return (Double y) { y = x }`"},
    {"repeat do", "use a `while` loop"},
    {"and", "write `&`"},
    {"or", "write `|`"},
    {"not", "write `!`"},
    {"if", "`if` is a statement; to choose between values, use `ifelse(condition, a, b)`"},
    {"import from", "to use another file's functions, write `source(\"file.dml\") as name`"},
    {"pass", "an empty body is written `{}`"},
    {"print", "write `print(value)`"},
};

constexpr Habit kVariables[] = {
    {"True true T", "write `TRUE`"},
    {"False false F", "write `FALSE`"},
    {"NA NULL None null nan NAN", "a missing value is `NaN`"},
    {"inf INF Infinity", "write `Inf`"},
    {"PI Pi", "write `pi`"},
};

constexpr Habit kFunctions[] = {
    {"c array", "a vector is written `matrix(\"1 2 3\", rows=3, cols=1)`"},
    {"rep zeros ones numeric", "use `matrix(value, rows=, cols=)`"},
    {"len dim shape size", "use `nrow` and `ncol`, or `length`"},
    {"range arange seq_len", "use `seq(first, last)`"},
    {"cat println printf", "use `print`"},
    {"paste paste0 sprintf str", "join text with `+`, as in `\"n = \" + n`"},
    {"float as.numeric", "use `as.double`"},
    {"int", "use `as.integer`"},
    {"pow", "a power is written `a ^ b`"},
    {"dot matmul crossprod", "the matrix product is written `A %*% B`"},
    {"transpose", "use `t`"},
    {"where", "use `ifelse`"},
    {"runif rnorm", "use `rand(rows=, cols=, pdf=)`"},
    {"sort", "use `order(target=)`"},
    {"library require", "to use another file's functions, write `source(\"file.dml\") as name`"},
    {"elif elseif", "write `else if`"},
};

std::string_view help_in(std::span<const Habit> habits, std::string_view spelling) {
  const std::string padded = text(" {} ", spelling);
  for (const Habit& habit : habits) {
    if (text(" {} ", habit.spellings).find(padded) != std::string::npos) return habit.help;
  }
  return {};
}

}  // namespace

std::string_view help_for_symbol(std::string_view symbol) { return help_in(kSymbols, symbol); }
std::string_view help_for_word(std::string_view word) { return help_in(kWords, word); }
std::string_view help_for_variable(std::string_view name) { return help_in(kVariables, name); }
std::string_view help_for_function(std::string_view name) { return help_in(kFunctions, name); }

}  // namespace fanfold::dml
