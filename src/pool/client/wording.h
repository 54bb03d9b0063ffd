#pragma once

#include <sys/types.h>

#include <span>
#include <string>

namespace fanfold::pool {

// The number, if the user has no name.
std::string user_name(uid_t user);

// "rank 2", "ranks 0-3,7". They must be in order.
std::string ranks_text(std::span<const int> ranks);
// "0-3,7"
std::string ranges_text(std::span<const int> numbers);

}  // namespace fanfold::pool
