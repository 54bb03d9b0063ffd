#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <vector>

namespace fanfold::table {

// The rows of a flat column that make one page.
struct PageRows {
  // Pages of up to `most_rows`, and about `most_bytes` of values.
  static std::vector<PageRows> cut(const arrow::ArrayVector& chunks, std::int64_t most_rows, std::int64_t most_bytes);

  [[nodiscard]] std::int64_t nulls() const;
  // The definition levels that start a page of a nullable column. It needs room for packed_size_bound() of a bit each.
  char* put_levels(char* out) const;

  arrow::ArrayVector pieces;
  std::int64_t first = 0;  // in the row group
  std::int64_t count = 0;
};

}  // namespace fanfold::table
