#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fanfold::jobs {

// The column list of a matrix parameter as it was written: "future:price,x*,cat(batch,ref=A)".
struct ColumnSelection {
  struct Item {
    enum class Kind : std::uint8_t { name, pattern, factor };

    Kind kind = Kind::name;
    std::string text;
    std::optional<std::string> reference;  // of a factor
  };

  std::string table;  // the name that --with gave it, or empty for the input
  std::vector<Item> items;
};

// Throws InputError, starting with `asker`, for a malformed list.
ColumnSelection parse_column_selection(std::string_view list, std::string_view asker);

// A name as a list must spell it.
std::string spelt_for_list(std::string_view name);

}  // namespace fanfold::jobs
