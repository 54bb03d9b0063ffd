#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "table/csv/spelling.h"

namespace fanfold::table::csv {

// A date as people write it, with or without a time of day and an offset from UTC.
struct WrittenDate {
  // Takes the whole of `cell` or nothing.
  static std::optional<WrittenDate> parse(std::string_view cell);

  // Since 1970, if the date exists when it is read in `order`, which is a single one.
  [[nodiscard]] std::optional<std::int32_t> days(Spellings order) const;

  std::array<int, 3> parts{};  // as written if `orders` has any, and otherwise year, month and day
  Spellings orders = 0;        // those that its form allows; none if the form itself says which part is which
  bool short_year = false;
  bool dotted = false;
  bool dashed = false;
  bool has_time = false;
  bool has_offset = false;
  std::int32_t seconds = 0;  // from its midnight, in UTC if there is an offset
  std::int32_t nanoseconds = 0;
};

}  // namespace fanfold::table::csv
