#include "table/write/parquet/page_rows.h"

#include <arrow/array/array_base.h>

#include <algorithm>
#include <cstring>

#include "table/array_access.h"
#include "table/rows/bytes.h"
#include "table/write/parquet/leaves.h"
#include "table/write/parquet/packing.h"

namespace fanfold::table {

std::vector<PageRows> PageRows::cut(const arrow::ArrayVector& chunks, std::int64_t most_rows, std::int64_t most_bytes) {
  std::vector<PageRows> pages(1);
  std::int64_t room = most_bytes;
  for (const auto& chunk : chunks) {
    const std::int64_t length = chunk->length();
    if (length == 0) continue;
    const auto row_bytes = std::max<std::int64_t>(static_cast<std::int64_t>(logical_bytes(*chunk)) / length, 1);
    for (std::int64_t first = 0; first < length;) {
      if (const PageRows& last = pages.back(); last.count == most_rows || room <= 0) {
        pages.push_back({.first = last.first + last.count});
        room = most_bytes;
      }
      PageRows& page = pages.back();
      const std::int64_t rows = std::min({length - first, most_rows - page.count, ((room - 1) / row_bytes) + 1});
      page.pieces.push_back(rows == length ? chunk : chunk->Slice(first, rows));
      page.count += rows;
      room -= rows * row_bytes;
      first += rows;
    }
  }
  return pages;
}

std::int64_t PageRows::nulls() const {
  std::int64_t nulls = 0;
  for (const auto& piece : pieces) nulls += piece->null_count();
  return nulls;
}

char* PageRows::put_levels(char* out) const {
  char* const start = out + sizeof(std::uint32_t);
  char* end = nullptr;
  if (nulls() == 0) {
    end = rows::put_varint(start, 2 * count);
    *end++ = 1;
  } else {
    std::vector<std::uint32_t> levels(count);
    for (auto level = levels.begin(); const auto& piece : pieces) {
      const Presence present(*piece->data());
      for (std::int64_t row = 0; row < piece->length(); ++row) *level++ = present(row) ? 1 : 0;
    }
    end = put_runs(start, levels, 1);
  }
  const auto size = static_cast<std::uint32_t>(end - start);
  std::memcpy(out, &size, sizeof size);
  return end;
}

}  // namespace fanfold::table
