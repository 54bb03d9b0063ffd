#include "base/counted.h"

#include "base/error.h"

namespace fanfold {

std::string with_separators(std::int64_t number) {
  std::string digits = std::to_string(number);
  const std::size_t first_digit = number < 0 ? 1 : 0;
  for (std::size_t end = digits.size(); end > first_digit + 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return text("{} {}{}", with_separators(count), noun, count == 1 ? "" : "s");
}

}  // namespace fanfold
