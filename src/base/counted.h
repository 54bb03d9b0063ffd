#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fanfold {

// 1234567 as "1,234,567".
std::string with_separators(std::int64_t number);
// "1 row", "1,200 rows".
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace fanfold
