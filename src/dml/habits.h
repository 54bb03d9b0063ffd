#pragma once

#include <string_view>

// What DML has in place of things that R and Python users write. Each gives a line of help, or nothing.
namespace fanfold::dml {

// An operator or a punctuation mark: `**`, `%in%`.
std::string_view help_for_symbol(std::string_view symbol);
// A word where the grammar has no place for it: `break`, `elif`.
std::string_view help_for_word(std::string_view word);
// An undefined variable: `NA`, `True`.
std::string_view help_for_variable(std::string_view name);
// An undefined function: `c`, `len`.
std::string_view help_for_function(std::string_view name);

}  // namespace fanfold::dml
