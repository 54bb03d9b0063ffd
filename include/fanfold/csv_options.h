#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fanfold {

// What a CSV file may not make clear by itself.
struct CsvOptions {
  char delimiter = 0;           // 0 chooses among comma, tab, semicolon and bar, file by file
  bool decimal_comma = false;   // 1,5 is one and a half
  std::int64_t skip_lines = 0;  // above the header
  // The cells that are null, besides empty ones. Unset, they are NA and its kin.
  std::optional<std::vector<std::string>> nulls;
  // The columns to read as text, whatever they look like.
  std::vector<std::string> text_columns;
};

}  // namespace fanfold
