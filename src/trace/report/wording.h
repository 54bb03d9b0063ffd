#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "trace/read/trace.h"

namespace fanfold::trace {

inline double in_seconds(Nanoseconds time) { return static_cast<double>(time) / 1e9; }

// To three digits: "45.6 ms", "1.20M", "62%".
std::string duration_text(double seconds);
std::string amount_text(double amount);
std::string share_text(double share);

std::string_view state_text(Process::State state);

std::size_t characters_in(std::string_view utf8);
// With an ellipsis in place of its middle, if it has more than `most` characters.
std::string shortened(std::string_view utf8, std::size_t most);
// A user's name for a sentence: shortened, and in backquotes.
std::string in_backquotes(std::string_view name);

}  // namespace fanfold::trace
