#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <string_view>

namespace fanfold::pool {

// With escapes for bytes that are not UTF-8, and for characters that would command a terminal or break a line.
std::string printable(std::string_view bytes);

// The number, if the user has no name.
std::string user_name(uid_t user);

// "rank 2", "ranks 0-3,7". They must be in order.
std::string ranks_text(std::span<const int> ranks);
// "0-3,7"
std::string ranges_text(std::span<const int> numbers);

}  // namespace fanfold::pool
