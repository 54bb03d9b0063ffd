#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace [[gnu::visibility("default")]] fanfold {

enum class DateOrder : std::uint8_t { detect, day_first, month_first, year_first };

// What a CSV file may not make clear by itself.
struct CsvOptions {
  char delimiter = 0;     // 0 chooses among comma, tab, semicolon and bar, file by file
  char decimal_mark = 0;  // a point or a comma; 0 chooses, column by column
  DateOrder date_order = DateOrder::detect;
  std::string encoding;         // as iconv names it; empty chooses among UTF-8, UTF-16, UTF-32 and Windows-1252
  std::int64_t skip_lines = 0;  // above the header
  // The cells that are null, besides empty ones. Unset, they are NA and its kin.
  std::optional<std::vector<std::string>> nulls;
  // The columns to read as text, whatever they look like.
  std::vector<std::string> text_columns;
};

}  // namespace fanfold
