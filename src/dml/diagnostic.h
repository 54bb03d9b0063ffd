#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/script_error.h"
#include "base/source.h"

namespace fanfold::dml {

// Correct DML that cannot be compiled here: it uses a `$name` that was not given.
// It counts as a mistake only in code that the entry point can reach.
class Unavailable : public ScriptError {
 public:
  using ScriptError::ScriptError;
};

// Throws ScriptError. With an empty span, it is the message and the help on one line.
[[noreturn]] void reject(const SourceSpan& where, std::string_view message, std::string_view help = {});
// Throws Unavailable.
[[noreturn]] void refuse(const SourceSpan& where, std::string_view message, std::string_view help = {});

// "did you mean `x`?", or nothing if no candidate is close.
std::string did_you_mean(std::string_view name, std::span<const std::string> candidates);
// For a short, closed set of names: the near one, or else "the <plural> are `a`, `b` and `c`".
std::string near_name_or_all(std::string_view name, std::span<const std::string> candidates, std::string_view plural);
// "`a`, `b` and `c`"
std::string listed(std::span<const std::string> names);

}  // namespace fanfold::dml
