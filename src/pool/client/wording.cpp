#include "pool/client/wording.h"

#include <pwd.h>

#include "base/error.h"

namespace fanfold::pool {

std::string user_name(uid_t user) {
  const passwd* entry = getpwuid(user);
  return entry != nullptr ? entry->pw_name : std::to_string(user);
}

std::string ranks_text(std::span<const int> ranks) {
  return (ranks.size() == 1 ? "rank " : "ranks ") + ranges_text(ranks);
}

std::string ranges_text(std::span<const int> numbers) {
  std::string written;
  for (std::size_t first = 0, end = 0; first < numbers.size(); first = end) {
    end = first + 1;
    while (end < numbers.size() && numbers[end] == numbers[end - 1] + 1L) ++end;
    written += text("{}{}", first > 0 ? "," : "", numbers[first]);
    if (end > first + 1) written += text("-{}", numbers[end - 1]);
  }
  return written;
}

}  // namespace fanfold::pool
