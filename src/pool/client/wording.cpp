#include "pool/client/wording.h"

#include <pwd.h>

#include <bit>

#include "base/error.h"
#include "trace/report/wording.h"

namespace fanfold::pool {
namespace {

// That of the first character, or 0 if it is not UTF-8.
std::size_t character_size(std::string_view bytes) {
  const auto at = [&](std::size_t index) { return static_cast<unsigned char>(bytes[index]); };
  if (at(0) < 0x80) return 1;
  const std::size_t size = std::countl_one(at(0));
  if (at(0) < 0xc2 || at(0) > 0xf4 || size > bytes.size()) return 0;
  for (std::size_t index = 1; index < size; ++index) {
    if (std::countl_one(at(index)) != 1) return 0;
  }
  const bool is_overlong = (at(0) == 0xe0 && at(1) < 0xa0) || (at(0) == 0xf0 && at(1) < 0x90);
  const bool is_no_character = (at(0) == 0xed && at(1) >= 0xa0) || (at(0) == 0xf4 && at(1) >= 0x90);
  return is_overlong || is_no_character ? 0 : size;
}

}  // namespace

std::string printable(std::string_view bytes) {
  std::string utf8;
  while (!bytes.empty()) {
    const std::size_t size = character_size(bytes);
    utf8 += size > 0 ? std::string(bytes.substr(0, size)) : text("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    bytes.remove_prefix(size > 0 ? size : 1);
  }
  return trace::for_terminal(utf8);
}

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
    while (end < numbers.size() && numbers[end] == numbers[end - 1] + 1) ++end;
    written += text("{}{}", first > 0 ? "," : "", numbers[first]);
    if (end > first + 1) written += text("-{}", numbers[end - 1]);
  }
  return written;
}

}  // namespace fanfold::pool
