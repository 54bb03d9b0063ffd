#pragma once

#include <fmt/base.h>

#include <source_location>
#include <string>
#include <string_view>

#include "fanfold/error.h"

namespace fanfold {

// fmt::vformat out of line, so that a file which only builds messages need not compile <fmt/format.h>.
std::string format_text(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string text(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return format_text(pattern.get(), fmt::make_format_args(arguments...));
}

// Throws `Kind` with a formatted message: fail<InputError>("no column `{}`", name).
template <class Kind, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw Kind(format_text(pattern.get(), fmt::make_format_args(arguments...)));
}

// Throws InternalError: for states that no input should be able to reach.
[[noreturn]] void bug(std::string_view what, std::source_location where = std::source_location::current());

}  // namespace fanfold
